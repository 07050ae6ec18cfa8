//! Every barrier as a rider on `mark-compact`.

use gclab::conformance::Suite;
use gclab::harness::lab::{Configuration, Measurement, Rider};
use gclab::runtime::options::Options;
use gclab::runtime::plugin::Role;

/// In a heap that is no whole number of regions.
fn riding(suite: &Suite, workload: &str, rider: Option<(&str, bool)>) -> Configuration {
    let mut configuration = Configuration {
        rider: rider.map(|(barrier, active)| Rider { barrier: barrier.to_owned(), active }),
        workload_options: Options::default().with("size", 2_000).with("ops", 10_000),
        threads: 2,
        ..suite.subjects()[0].configuration(suite.lab(), workload, (4 << 20) + 1000)
    };
    configuration.wide_references = suite.lab().check(&configuration).is_err();
    configuration
}

fn run(suite: &Suite, configuration: &Configuration) -> Measurement {
    suite.lab().invoke(configuration).unwrap_or_else(|failure| panic!("{failure:?} in {configuration:?}"))
}

fn work(measurement: &Measurement) -> u64 {
    let counters = ["rider_entries", "rider_card_bytes", "refinement_rounds"];
    counters.iter().filter_map(|&name| measurement.counters.get(name)).sum()
}

#[test]
fn a_rider_changes_no_result_and_works_only_when_active() {
    let suite = crate::builtin().only("mark-compact");
    let checksum = run(&suite, &riding(&suite, "cache", None)).checksum;
    for (_, barrier) in suite.lab().barriers() {
        for active in [false, true] {
            let rider = Some((barrier.name, active));
            let mut configuration = riding(&suite, "cache", rider);
            let measurement = run(&suite, &configuration);
            assert_eq!(measurement.checksum, checksum, "{rider:?}");
            assert!(measurement.counters["full_collections"] > 0);
            // An active `load-reference` tests each region, and finds none condemned.
            if active && barrier.name != "load-reference" {
                // Long enough for a round of refinement.
                configuration.workload_options = configuration.workload_options.with("rate", 100_000);
                assert!(
                    work(&measurement) > 0 || (0..20).any(|_| work(&run(&suite, &configuration)) > 0),
                    "{rider:?}"
                );
            } else {
                assert_eq!(work(&measurement), 0, "{rider:?}");
            }
        }
    }
}

#[test]
fn a_collector_that_carries_none_says_so() {
    let suite = crate::builtin().only("mark-compact");
    let mut configuration = riding(&suite, "cache", Some(("satb", true)));
    for collector in ["none", "mark-sweep", "serial"] {
        configuration.collector = collector.to_owned();
        assert!(suite.lab().check(&configuration).unwrap_err().reason.contains("carries no rider"));
    }
}

#[test]
fn a_card_variant_is_refused_beside_a_marking_barrier() {
    let suite = crate::builtin().only("cms");
    let mut configuration = suite.subjects()[0].configuration(suite.lab(), "cache", 256 << 20);
    configuration.barriers.insert(Role::Remembering, "card-old-to-young".to_owned());
    assert!(suite.lab().check(&configuration).unwrap_err().reason.contains("`serial` and `parallel`"));
}
