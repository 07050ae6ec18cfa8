//! Profiles of programs whose figures are known.

use std::collections::BTreeMap;

use gclab::Registry;
use gclab::barriers::{Satb, SlotLogging};
use gclab::collectors::{MarkSweep, Serial};
use gclab::harness::lab::{Configuration, Lab};
use gclab::runtime::options::Options;
use gclab::workloads::{Ring, Synthetic};

fn lab() -> impl Lab {
    let collectors = Registry::default().collector::<Serial>().collector::<MarkSweep>();
    collectors.barrier::<SlotLogging>().barrier::<Satb>().workload::<Ring>().workload::<Synthetic>()
}

fn configuration(
    collector: &str,
    collector_options: Options,
    workload: &str,
    options: Options,
) -> Configuration {
    let mut barriers = lab().default_barriers(collector, &collector_options);
    barriers.values_mut().filter(|name| *name == "card").for_each(|name| *name = "slot".into());
    Configuration {
        collector: collector.into(),
        barriers,
        rider: None,
        collector_options,
        workload: workload.into(),
        workload_options: options,
        heap_bytes: 32 << 20,
        wide_references: false,
        threads: 2,
        gc_threads: 2,
        seed: 1,
        check_heap: false,
        profile: true,
    }
}

#[derive(Debug)]
struct Profile(BTreeMap<String, f64>);

impl Profile {
    fn of(configuration: &Configuration) -> Self {
        Self(lab().invoke(configuration).unwrap().profile)
    }

    fn of_synthetic(options: Options) -> Self {
        let options = options.with("size", 4 << 20).with("ops", 100_000).with("warmup", 20_000);
        Self::of(&configuration("serial", Options::default(), "synthetic", options))
    }

    #[track_caller]
    fn assert_near(&self, name: &str, expected: f64, tolerance: f64) {
        let is_near = self.0.get(name).is_some_and(|actual| (actual - expected).abs() <= tolerance);
        assert!(is_near, "{name} is not within {tolerance} of {expected}: {self:#?}");
    }
}

const MIB: f64 = (1 << 20) as f64;

#[test]
fn the_default_synthetic_has_the_dacapo_medians() {
    let profile = Profile::of_synthetic(Options::default());
    profile.assert_near("object_p50_bytes", 32.0, 0.0);
    profile.assert_near("object_mean_bytes", 32.0, 0.1);
    profile.assert_near("loads_per_store", 15.0, 0.01);
    profile.assert_near("allocated_objects_per_op", 16.0, 0.0);
    profile.assert_near("survival_share", 0.1, 0.01);
    profile.assert_near("live_mean_bytes", 4.0 * MIB, 0.4 * MIB);
    profile.assert_near("old_to_young_share", 0.1, 0.01);
    profile.assert_near("old_to_old_share", 0.2, 0.01);
    profile.assert_near("shared_line_share", 0.0, 0.001);
    // `slot` leaves its fast path on just the old-to-young stores.
    profile.assert_near("remembering_slow_path_share", 0.1, 0.02);
    assert!(
        !profile.0.contains_key("floating_garbage_bytes")
            && !profile.0.contains_key("marking_slow_path_share")
    );
}

#[test]
fn other_settings_show_in_the_profile() {
    let objects = Options::default().with("object_size", 72).with("sizes", "fixed").with("allocations", 4);
    let accesses =
        objects.with("loads", 40).with("stores", 20).with("old_to_young", 0.5).with("cross_thread", 0.3);
    let profile =
        Profile::of_synthetic(accesses.with("survival", 0.02).with("copies", 0.5).with("copy_length", 10));
    for (name, expected) in [
        ("object_p10_bytes", 72.0),
        ("object_p99_bytes", 72.0),
        ("loads_per_op", 40.0),
        ("stores_per_op", 20.0),
        ("initializing_stores_per_op", 4.0),
        ("copied_slots_per_op", 5.0),
        ("old_to_young_share", 0.5),
    ] {
        profile.assert_near(name, expected, 0.01);
    }
    profile.assert_near("survival_share", 0.02, 0.003);
    assert!(profile.0["shared_line_share"] > 0.001, "{profile:#?}");
}

/// In a ring all that is overwritten during a marking is garbage, and the snapshot keeps it.
#[test]
fn floating_garbage_is_measured_where_a_collector_marks() {
    let ring = Options::default().with("size", 8_000).with("ops", 60_000);
    let paused = configuration("mark-sweep", Options::default(), "ring", ring.clone());
    let profile = Profile::of(&Configuration { wide_references: true, ..paused.clone() });
    profile.assert_near("floating_garbage_bytes", 0.0, 0.0);
    profile.assert_near("object_p50_bytes", 1040.0, 0.0);
    profile.assert_near("live_max_bytes", 8_000.0 * 1048.0, 0.01 * MIB);

    let early = Options::default().with("concurrent", true).with("start_occupancy", 0.01);
    let profile = Profile::of(&configuration("mark-sweep", early, "ring", ring));
    let logged_bytes =
        profile.0.get("marking_slow_paths_per_op").map_or(0.0, |logged| logged * 60_000.0 * 1032.0);
    let markings = profile.0["markings"];
    // The markings at either end of the span are counted by one figure and not by the other.
    profile.assert_near("floating_garbage_bytes", logged_bytes / markings, 24.0 * MIB / markings);

    assert!(Profile::of(&Configuration { profile: false, ..paused }).0.is_empty());
}
