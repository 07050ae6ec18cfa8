//! The workloads that stress safepoints, under each collector, with the timer's pauses among its own.

use gclab::conformance::{Subject, Suite};
use gclab::harness::lab::{Configuration, Measurement};
use gclab::runtime::options::Options;

const POLLS: &[&str] = if cfg!(target_arch = "x86_64") { &["flag", "page"] } else { &["flag"] };

/// One for each collector and number of barriers.
fn subjects(suite: &Suite) -> Vec<&Subject> {
    let mut subjects: Vec<_> = suite.subjects().iter().filter(|subject| subject.collects()).collect();
    subjects.dedup_by_key(|subject| (subject.collector.name, subject.barriers.len()));
    subjects
}

fn run(suite: &Suite, mut configuration: Configuration, poll: &'static str) -> Measurement {
    configuration.collector_options =
        configuration.collector_options.with("poll", poll).with("safepoint_rate", 1000);
    suite.lab().invoke(&configuration).unwrap_or_else(|failure| panic!("{failure:?} in {configuration:?}"))
}

#[test]
fn a_counted_loop_has_one_checksum_however_it_polls() {
    let (suite, mut checksums) = (crate::builtin(), Vec::new());
    for subject in subjects(&suite) {
        for (&poll, every) in POLLS.iter().flat_map(|poll| [0, 1, 7].map(|every| (poll, every))) {
            let workload_options =
                Options::default().with("size", 20_000).with("ops", 24).with("poll_every", every);
            let roomy = subject.configuration(suite.lab(), "counted-loop", 4 << 20);
            checksums
                .push(run(&suite, Configuration { workload_options, threads: 2, ..roomy }, poll).checksum);
        }
    }
    assert!(checksums.iter().all(|&checksum| checksum == checksums[0]), "{checksums:?}");
}

#[test]
fn sleepers_have_one_checksum_whether_or_not_they_sleep() {
    let (suite, mut checksums) = (crate::builtin(), Vec::new());
    for subject in subjects(&suite) {
        for (&poll, rate) in POLLS.iter().zip([0, 20_000]) {
            let workload_options =
                Options::default().with("size", 2_000).with("ops", 1_000).with("rate", rate);
            let roomy = subject.configuration(suite.lab(), "sleepers", 4 << 20);
            checksums
                .push(run(&suite, Configuration { workload_options, threads: 50, ..roomy }, poll).checksum);
        }
    }
    assert!(checksums.iter().all(|&checksum| checksum == checksums[0]), "{checksums:?}");
}

#[test]
fn a_thousand_sleepers_are_collected_around() {
    let suite = crate::builtin().only("serial");
    let workload_options = Options::default().with("size", 10_000).with("ops", 3_000).with("rate", 20_000);
    let roomy = suite.subjects()[0].configuration(suite.lab(), "sleepers", 16 << 20);
    let measurement =
        run(&suite, Configuration { workload_options, threads: 1000, ..roomy }, POLLS[POLLS.len() - 1]);
    assert_eq!(measurement.latencies.len(), 3_000);
    assert!(measurement.counters["young_collections"] > 0);
}
