//! Every built-in collector and barrier on real heaps, and the proof that these checks can fail.

mod checker;
mod idle;
mod riders;
mod safepoints;

use gclab::Registry;
use gclab::collectors::{MarkCompact, Serial};
use gclab::conformance::{self, Coverage, Suite};
use gclab::harness::catalog;
use gclab::harness::lab::{Configuration, Failure};
use gclab::runtime::options::Options;
use idle::{IdleMarking, IdleRemembering};

fn builtin() -> Suite {
    Suite::new(gclab::builtin())
}

/// The subjects that have the collector or barrier named by `GCLAB_ONLY`, or all.
fn chosen() -> Suite {
    std::env::var("GCLAB_ONLY").iter().fold(builtin(), |suite, name| suite.only(name))
}

#[test]
fn the_builtin_registry_conforms() {
    conformance::check(gclab::builtin());
}

#[test]
#[ignore = "takes minutes; GCLAB_ONLY names one collector or barrier"]
fn every_checksum() {
    chosen().checksums(Coverage::EveryChecksum).assert_passed();
}

#[test]
#[ignore = "takes an hour; GCLAB_ONLY names one collector or barrier"]
fn full_checksum_matrix() {
    chosen().checksums(Coverage::Full).assert_passed();
}

#[test]
#[ignore = "takes minutes; GCLAB_ONLY names one collector or barrier"]
fn many_random_programs() {
    chosen().random_programs(0..100).assert_passed();
}

#[test]
fn the_subjects_include_all_that_the_catalog_lists() {
    let suite = builtin();
    for collector in suite.lab().collectors() {
        for set in catalog::modes(suite.lab(), &collector).into_iter().flat_map(|mode| mode.accepted) {
            let mut own = suite.subjects().iter().filter(|subject| subject.collector.name == collector.name);
            assert!(own.any(|subject| subject.barriers == set), "{} with {set:?}", collector.name);
        }
    }
    let names: Vec<_> = suite.subjects().iter().map(ToString::to_string).collect();
    for variant in ["dijkstra concurrent=true born=white", "hybrid concurrent=true root_scan=handshake"] {
        assert!(names.contains(&format!("mark-sweep {variant}")), "{variant} is not in {names:?}");
    }
}

/// Most of a random program's larger objects are humongous in regions this small.
#[test]
fn g1_churns_humongous_objects_during_marking_and_coarsens() {
    let suite = builtin().only("g1");
    for subject in suite.subjects() {
        let mut configuration = subject.configuration(suite.lab(), "random-program", 2 << 20);
        configuration.workload_options = Options::default().with("ops", 60_000);
        let small = configuration.collector_options.with("region_size", 1024).with("start_occupancy", 0.01);
        configuration.collector_options = small.with("sparse_cards", 0).with("fine_tables", 1);
        let counters = suite
            .lab()
            .invoke(&configuration)
            .unwrap_or_else(|failure| panic!("{subject}: {failure:?}"))
            .counters;
        let markings = if subject.is_concurrent() { "concurrent_cycles" } else { "paused_markings" };
        for counter in ["humongous_allocations", "rset_coarsenings", markings] {
            assert!(counters[counter] > 0, "{subject}: {counters:?}");
        }
    }
}

/// The window is of 1 KiB messages. A collector that never gave up would hang here.
#[test]
fn a_heap_too_small_is_out_of_memory() {
    let suite = builtin();
    for subject in suite.subjects() {
        for threads in [1, 3] {
            let configuration = Configuration {
                workload_options: Options::default().with("size", 4096),
                threads,
                gc_threads: 2,
                ..subject.configuration(suite.lab(), "ring", 4 << 20)
            };
            let failure = suite.lab().invoke(&configuration).err();
            assert_eq!(failure, Some(Failure::OutOfMemory), "{subject} with {threads} threads");
        }
    }
}

#[test]
fn zgc_does_not_compact_for_a_mutator_that_others_outrun() {
    let suite = builtin().only("zgc");
    let configuration = Configuration {
        workload_options: Options::default().with("size", 1_280).with("ops", 64_000),
        threads: 64,
        check_heap: false,
        ..suite.subjects()[0].configuration(suite.lab(), "trees", 32 << 20)
    };
    let counters = suite.lab().invoke(&configuration).unwrap().counters;
    assert!(counters["allocation_stalls"] > 0 && counters["full_collections"] == 0, "{counters:?}");
}

#[test]
fn a_barrier_that_does_nothing_fails_with_its_seed_and_settings() {
    let suite = Suite::new(Registry::default().collector::<Serial>().barrier::<IdleRemembering>());
    let table = suite.random_programs(7..15);
    let failure = table.failures().first().expect("it passed");
    for phrase in ["serial idle-remembering: heap check failed", "seed: ", "collector_options: "] {
        assert!(failure.contains(phrase), "no {phrase:?} in {failure}");
    }
}

#[test]
#[should_panic = "`idle-marking` runs in no combination"]
fn a_barrier_that_no_collector_takes_does_not_pass_untested() {
    Suite::new(Registry::default().collector::<MarkCompact>().barrier::<IdleMarking>());
}
