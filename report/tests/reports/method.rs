//! The numbers in the tables, and the notes beside them.

use std::fs;

use gclab_report::record::{Noise, Profile, Scalar, Settings, Status, Tally};
use gclab_report::trace::EventKind;
use serde_json::json;

use crate::made_up::{MS, Results, Run, runs, settings};

#[test]
fn a_mean_has_its_interval() {
    let results = Results::new([
        (settings("a", "work"), runs(&[9.0, 10.0, 11.0])),
        (settings("b", "work"), runs(&[5.0])),
    ]);
    assert!(results.report().contains("10.0 ± 2.5"));
    assert_eq!(results.numbers("summary", "wall_time_ms"), ["10.000", "5.000"]);
    assert_eq!(results.numbers("summary", "wall_time_ms_low"), ["7.516", ""]);
    assert_eq!(results.numbers("summary", "wall_time_ms_high"), ["12.484", ""]);
}

#[test]
fn ratios_refer_to_the_baseline_and_say_what_is_noise() {
    let times = [
        ("slow", &[199.0, 200.0, 201.0][..]),
        ("base", &[99.0, 100.0, 101.0]),
        ("same", &[91.0, 101.0, 111.0]),
        ("once", &[50.0]),
    ];
    let results = Results::new(times.map(|(label, times)| (settings(label, "work"), runs(times))));
    results.report();
    assert_eq!(results.numbers("ratios", "wall_time"), ["1.000", "0.500", "0.505", "0.250"]);
    results.present(json!({"baseline": "base"}));
    assert_eq!(results.numbers("ratios", "wall_time"), ["2.000", "1.000", "1.010", "0.500"]);
    assert_eq!(results.column("ratios", "wall_time_marks"), ["", "", "~", "?"]);
}

#[test]
fn a_baseline_may_be_in_another_panel() {
    let sized = |workload: &str, mib: u64, ms: f64| {
        (
            Settings { heap_bytes: mib << 20, ..settings("a", &format!("{workload} heap={mib}MiB")) },
            runs(&[ms]),
        )
    };
    let results = Results::new([
        sized("x", 64, 30.0),
        sized("x", 512, 10.0),
        sized("y", 64, 240.0),
        sized("y", 512, 20.0),
    ]);
    assert!(results.present(json!({"baseline": {"heap": "0.5g"}})).contains("a (on x heap=512MiB)"));
    assert_eq!(
        results.column("ratios", "workload"),
        ["x heap=64MiB", "y heap=64MiB", "geometric mean heap=64MiB"]
    );
    assert_eq!(results.numbers("ratios", "wall_time"), ["3.000", "12.000", "6.000"]);
}

#[test]
fn no_failure_drops_out_of_a_geometric_mean() {
    let starved = Run::failed(Status::OutOfMemory);
    let results = Results::new([
        (settings("base", "x"), runs(&[10.0])),
        (settings("flaky", "x"), runs(&[20.0])),
        (settings("starved", "x"), runs(&[1.0])),
        (settings("absent", "x"), runs(&[1.0])),
        (settings("base", "y"), runs(&[10.0])),
        (settings("flaky", "y"), vec![Run::taking(80.0), starved.clone()]),
        (settings("starved", "y"), vec![starved]),
    ]);
    assert!(results.report().contains("absent: does not run all these workloads"));
    assert_eq!(results.numbers("ratios", "wall_time")[7..], ["1.000", "4.000", "", ""]);
    assert_eq!(results.column("ratios", "failures")[7..], ["", "1 out-of-memory", "1 out-of-memory", ""]);
}

#[test]
fn a_geometric_mean_has_one_baseline() {
    let panel = |(baseline, workload, ms)| {
        [(settings(baseline, workload), runs(&[10.0])), (settings("other", workload), runs(&[ms]))]
    };
    let results = Results::new([("a", "x", 20.0), ("a", "y", 80.0), ("b", "z", 1.0)].map(panel).concat());
    assert!(results.report().contains("geometric mean of x, y\n"));
    assert_eq!(results.numbers("ratios", "wall_time")[6..], ["1.000", "4.000"]);
}

#[test]
fn overhead_divides_by_the_least_time_outside_collection() {
    let configuration = |(label, total, cost): (&str, f64, f64)| {
        let mut run =
            Run::taking(total).pausing("full", 0, (cost * 1e6) as u64).pausing("safepoint", 50 * MS, 9 * MS);
        run.metrics.collector_cpu_ns = Some((cost * 1e6) as u64);
        // The floor holds across heap sizes.
        (Settings { heap_bytes: total as u64, ..settings(label, &format!("work {label}")) }, vec![run])
    };
    let mut all = [("a", 108.33, 4.46), ("b", 108.12, 2.75), ("c", 218.72, 0.03)].map(configuration).to_vec();
    let open = [("rate".to_owned(), Scalar::Number(5))].into();
    all.push((Settings { workload_options: open, ..settings("a", "work open") }, runs(&[1.0])));
    all.push((Settings { seed: 2, ..settings("a", "work seed=2") }, runs(&[1.0])));
    all.push((settings("hotspot", "work a"), runs(&[1.0])));
    let results = Results::new(all);
    results.report();
    for clock in ["wall_overhead", "cpu_overhead"] {
        assert_eq!(results.numbers("overhead", clock)[..5], ["1.043", "1.000", "1.041", "2.106", "1.000"]);
    }
}

#[test]
fn utilization_counts_stalls() {
    let run = Run::taking(1000.0).pausing("young", 100 * MS, MS);
    let stalled = run.clone().with("pacing", 103 * MS, EventKind::Stall { duration_ns: 4 * MS });
    let results = Results::new([(settings("a", "work"), vec![run]), (settings("b", "work"), vec![stalled])]);
    results.report();
    assert_eq!(results.numbers("utilization", "mmu_10ms"), ["0.900", "0.500"]);
    assert_eq!(results.column("events", "event"), ["pause young", "pause young", "stall pacing"]);
    assert!(results.prose("01-work.pause").contains("also 1 stall of up to 4.00 ms"));
    assert!(results.texts("01-work.stall-histogram").contains(&"b (n = 1)".to_owned()));
}

#[test]
fn a_full_collection_is_a_fallback_only_where_there_is_another_kind() {
    let run = Run::taking(1.0).counting("full_collections", 2);
    let option = |label, name: &str, value| Settings {
        collector_options: [(name.to_owned(), value)].into(),
        ..settings(label, "work")
    };
    let jvm = |label, gc: &str| option(label, "gc", Scalar::Word(gc.to_owned()));
    let usual = ["mark-compact", "serial", "parallel", "my-own"].map(|label| settings(label, "work"));
    let usual =
        [&usual[..], &[option("mark-sweep", "concurrent", Scalar::Flag(false)), jvm("hotspot 1", "serial")]]
            .concat();
    let others = ["cms", "zgc", "shenandoah"].map(|label| settings(label, "work"));
    let more = [
        option("mark-sweep on", "concurrent", Scalar::Flag(true)),
        option("g1", "concurrent", Scalar::Flag(false)),
        jvm("hotspot 2", "g1"),
    ];
    let degenerated =
        (settings("shenandoah 2", "work"), vec![Run::taking(1.0).counting("degenerated_collections", 1)]);
    let results = Results::new(
        usual.into_iter().chain(others).chain(more).map(|it| (it, vec![run.clone()])).chain([degenerated]),
    );
    results.report();
    let expected =
        [&[""; 6][..], &["full_collections 2 per run"; 6], &["degenerated_collections 1 per run"]].concat();
    assert_eq!(results.column("summary", "fallbacks"), expected);
}

#[test]
fn doubtful_conditions_get_a_note_and_sound_ones_none() {
    let run = |ms, collections| vec![Run::taking(ms).counting("young_collections", collections); 2];
    let open = |label| Settings {
        workload_options: [("rate".to_owned(), Scalar::Number(100_000))].into(),
        ..settings(label, "open")
    };
    let results = Results::new([
        (Settings { threads: 2, ..settings("serial", "work") }, run(1.0, 50)),
        (settings("none", "work"), run(1.0, 0)),
        (open("serial"), run(1002.0, 50)),
        (open("serial late"), run(2000.0, 50)),
        (settings("serial idle", "work 2"), run(1.0, 3)),
        (Settings { threads: 2, ..settings("cms", "work 2") }, run(1.0, 50)),
    ]);
    let summary = |max_ns| {
        let noise = Noise {
            watched_ns: 1000 * MS,
            gaps: Tally { count: 1, total_ns: max_ns, max_ns },
            ..Noise::default()
        };
        results.write("noise.jsonl", &(serde_json::to_string(&noise).unwrap() + "\n"));
        results.report()
    };
    assert!(
        !summary(MS / 5).contains("noisy")
            && summary(30 * MS).contains("noisy: 1 idle control on this host lost 3.00%")
    );
    let notes = results.column("summary", "notes");
    assert_eq!(notes[..3], [""; 3]);
    assert!(notes[3].contains("not sustained in 2 runs (down to 50000 ops/s)"), "{notes:?}");
    assert!(
        notes[4].contains("too few collections") && notes[5].contains("busy threads (3) than cores (2)"),
        "{notes:?}"
    );
}

#[test]
fn a_profile_has_its_table_and_its_failures() {
    let results = Results::new(["a", "b"].map(|label| (settings(label, "work"), runs(&[1.0, 2.0]))));
    let line = |configuration, label, status, figures| {
        let settings = Settings { configuration, profile: true, ..settings(label, "work") };
        serde_json::to_string(&Profile { settings, status, message: None, figures }).unwrap() + "\n"
    };
    let figures = [("loads_per_store".to_owned(), 15.25)].into();
    results.write(
        "profiles.jsonl",
        &(line(1, "a", Status::Ok, figures) + &line(2, "b", Status::Timeout, [].into())),
    );
    let summary = results.present(json!({"figures": {"kind": "bar", "y": "profile.loads_per_store"}}));
    assert!(summary.contains("loads_per_store") && summary.contains("b: timeout"));
    assert_eq!(results.column("profile", "loads_per_store"), ["15.25", ""]);
    assert!(results.texts("figure-1").contains(&"15.2".to_owned()));
}

#[test]
fn deleted_events_cost_only_what_needs_them() {
    let results = Results::new([(settings("a", "work"), runs(&[50.0, 60.0]))]);
    fs::remove_file(results.folder.path().join("invocations/001-02.events.jsonl")).unwrap();
    assert!(results.report().contains("the events of 1 run are missing"));
    assert_eq!(results.numbers("summary", "wall_time_ms"), ["55.000"]);
    assert_eq!(results.column("utilization", "mmu_10ms_marks"), ["†"]);
}
