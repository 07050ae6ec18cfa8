//! Records, their checksums and their histograms.

use gclab_report::checksums::judge;
use gclab_report::record::{FORMAT, Metrics, Record, Scalar, Settings, Status};
use gclab_report::text::{milliseconds, slug};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::made_up::{Results, Run, settings};

fn record(collector: &str, checksum: &str) -> Record {
    let settings = Settings {
        configuration: 1,
        label: collector.to_owned(),
        workload_label: "work".to_owned(),
        collector: collector.to_owned(),
        ..Settings::default()
    };
    let metrics = Some(Metrics { checksum: checksum.to_owned(), ..Metrics::default() });
    let (status, started) = (Status::Ok, String::new());
    Record {
        format: FORMAT,
        settings,
        invocation: 1,
        started,
        host: None,
        status,
        message: None,
        peak_rss_bytes: None,
        metrics,
    }
}

/// A folder with one configuration, and an invocation for each checksum and list of latencies.
fn results(invocations: &[(&str, Vec<u64>)]) -> Results {
    let run = |(checksum, samples): &(&str, Vec<u64>)| {
        let metrics = Metrics { checksum: (*checksum).to_owned(), ..Metrics::default() };
        Run { metrics, latencies: samples.iter().map(|&ns| (ns, 1)).collect(), ..Run::taking(0.0) }
    };
    Results::new([(settings("a", "work"), invocations.iter().map(run).collect())])
}

fn blamed(mut records: Vec<Record>) -> Vec<bool> {
    judge(&mut records);
    records.iter().map(|record| record.status == Status::WrongChecksum).collect()
}

#[test]
fn collectors_vote_on_checksums() {
    let blamed = |runs: &[(&str, &str)]| blamed(runs.iter().map(|run| record(run.0, run.1)).collect());
    assert_eq!(blamed(&[("a", "x"), ("b", "y"), ("c", "y")]), [true, false, false]);
    assert_eq!(blamed(&[("a", "x"), ("a", "x"), ("b", "y")]), [true, true, true]);
    assert_eq!(blamed(&[("a", "x"), ("a", "y"), ("b", "y")]), [true, false, false]);
    assert_eq!(blamed(&[("a", "x"), ("a", "y"), ("a", "y")]), [true, false, false]);
}

#[test]
fn only_runs_of_the_same_work_are_compared() {
    let compared = |change: fn(&mut Settings)| {
        let mut other = record("b", "y");
        change(&mut other.settings);
        blamed(vec![record("a", "x"), other])[0]
    };
    assert!(compared(|it| it.heap_bytes = 1));
    assert!(compared(|it| it.workload_options = [("rate".to_owned(), Scalar::Number(5))].into()));
    assert!(!compared(|it| it.workload_options = [("ops".to_owned(), Scalar::Number(5))].into()));
    assert!(!compared(|it| it.threads = 3));
    assert!(!compared(|it| it.seed = 3));
}

#[test]
fn percentiles_pool_the_samples_of_the_runs_that_are_ok() {
    let runs = [("x", vec![1000; 98]), ("x", vec![1500, 2000]), ("y", vec![9_000_000])];
    let report = gclab_report::write(&results(&runs).folder).unwrap();
    let row = report.summary.lines().find(|line| line.contains("2/3")).unwrap();
    assert_eq!(
        row.split_whitespace().collect::<Vec<_>>()[5..9],
        ["0.00100", "0.00150*", "0.00200*", "0.00200"]
    );
    assert!(!report.succeeded && report.summary.contains("1 wrong-checksum"));
}

#[test]
fn a_torn_last_line_is_a_run_that_did_not_happen_and_other_damage_is_refused() {
    let results = results(&[("x", vec![1]), ("x", vec![1])]);
    let intact = results.read("runs.jsonl");
    let report = |text: &str| {
        results.write("runs.jsonl", text);
        gclab_report::write(&results.folder)
            .map_or_else(|error| format!("{error:#}"), |report| report.summary)
    };
    assert!(report(&intact[..intact.len() - 20]).contains("1 not run"));
    assert!(report(&intact.replace("wall_ns", "w")).contains("runs.jsonl:1: the run is `ok` but lacks"));
    assert!(report(&intact.replace("\"format\":1", "\"format\":99")).contains("needs a newer gclab"));
    assert!(report(&intact.repeat(2)).contains("repeated"));
}

#[test]
fn times_keep_three_digits() {
    assert_eq!(
        [0.0, 42.0, 1_234.0, 12_345_678.0, 9.87654e9].map(milliseconds),
        ["0", "0.000042", "0.00123", "12.3", "9877"]
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_row_of_a_percentile_table_agrees_with_the_sorted_samples(
        runs in prop::collection::vec(prop::collection::vec((0..34_u32, 1..1000_u64), 1..100), 1..4),
    ) {
        let spread = |run: &Vec<(u32, u64)>| ("x", run.iter().map(|(shift, ns)| (1 << shift) + ns).collect());
        let runs: Vec<(&str, Vec<u64>)> = runs.iter().map(spread).collect();
        let results = results(&runs);
        gclab_report::write(&results.folder).unwrap();
        let mut samples: Vec<u64> = runs.into_iter().flat_map(|run| run.1).collect();
        samples.sort_unstable();
        let table = results.read("histograms/001-work-a.service-time.hgrm");
        let mut last_quantile = 0.0;
        for row in table.lines().skip(2).filter(|row| !row.starts_with('#')) {
            let cells: Vec<f64> = row.split_whitespace().map(|cell| cell.parse().unwrap()).collect();
            let ns = (cells[0] * 1e6).round() as u64;
            // A percentile that falls exactly between two samples may take either.
            let rank = |slack: f64| ((cells[1] * samples.len() as f64 + slack).ceil() as usize).clamp(1, samples.len());
            let [low, high] = [-1e-9, 1e-9].map(|slack| samples[rank(slack) - 1]);
            prop_assert!((low..=high + high / 1000).contains(&ns), "{row}");
            prop_assert_eq!(cells[2] as usize, samples.partition_point(|&sample| sample <= ns));
            last_quantile = cells[1];
        }
        prop_assert_eq!(last_quantile, 1.0);
    }

    #[test]
    fn a_record_survives_its_line(seed: u64, fraction in prop_oneof![Just(1.0), 0.0..1.0], label: String, failed: bool) {
        let mut record = record(&label, "x");
        record.settings.collector_options =
            [("f".to_owned(), Scalar::Fraction(fraction)), ("n".to_owned(), Scalar::Number(seed))].into();
        record.metrics.take_if(|_| failed);
        prop_assert_eq!(serde_json::from_str::<Record>(&record.to_line().unwrap()).unwrap(), record);
    }

    #[test]
    fn a_slug_is_one_short_path_component(text in ".{0,300}") {
        let slug = slug(&text);
        prop_assert!((1..=120).contains(&slug.len()) && !slug.contains(['/', '\\', '.', ' ', ':']));
    }
}
