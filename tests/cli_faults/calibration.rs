//! `heap: 3x` and `rate: 50%`.

use std::fs;

use crate::cli_support::Desk;

fn experiment(rest: &str) -> String {
    format!("collectors: [sound, slow]\nworkloads: sized\ninvocations: 1\n{rest}")
}

fn numbers(desk: &Desk, field: &str) -> Vec<u64> {
    desk.column(field).iter().map(|value| value.as_u64().unwrap()).collect()
}

pub fn all_collectors_get_the_same_bytes(desk: Desk) {
    let text = experiment("size: 50_000_000\nheap: [1.5x, 3x]\nmin_heap_collector: sound");
    desk.run(&text).expect(0, &["minimum heap of sized under sound"]);
    let heaps = numbers(&desk, "heap_bytes");
    assert_eq!(heaps[..2], heaps[2..]);
    assert!(
        (150_000_000..155_000_000).contains(&heaps[1]) && heaps[0].abs_diff(heaps[1] / 2) < 1 << 17,
        "{heaps:?}"
    );
    assert_eq!(desk.column("status"), ["ok", "ok", "out-of-memory", "ok"]);

    let probes = desk.read("out/calibration.jsonl");
    desk.run(&text.replace("invocations: 1", "invocations: 2")).expect(0, &["4 to go"]);
    desk.run(&text.replace("collector: sound", "collector: slow")).expect(2, &["`min_heap_collector`"]);
    assert_eq!(desk.read("out/calibration.jsonl"), probes);

    // As if it had been killed after three probes.
    let three: String = probes.split_inclusive('\n').take(3).collect();
    fs::write(desk.path("out/calibration.jsonl"), three + "{\"conf").unwrap();
    ["out/manifest.json", "out/runs.jsonl"].iter().for_each(|name| fs::remove_file(desk.path(name)).unwrap());
    let resumed = desk.run(&text);
    assert_eq!(resumed.text.matches("[calibrating]").count(), probes.lines().count() - 3);
    assert_eq!((desk.read("out/calibration.jsonl"), numbers(&desk, "heap_bytes")), (probes, heaps));
}

pub fn a_collector_may_have_a_minimum_of_its_own(desk: Desk) {
    let text = "collectors: [sound, {name: slow, min_heap_collector: slow}, wrong]
workloads: {name: sized, size: [20_000_000, 50_000_000]}
min_heap_collector: sound
heap: 1.5x
seed: 0xbad
invocations: 1";
    desk.run(text).expect(0, &["under sound", "under slow", "closed loop, heaps "]);
    let heaps = numbers(&desk, "heap_bytes");
    for (&heap, least) in heaps.iter().zip([30, 60, 30, 75, 150, 75].map(|megabytes| megabytes * 1_000_000)) {
        assert!((least..least + least / 25).contains(&heap), "{heaps:?}");
    }
    assert_eq!(desk.column("status"), ["ok"; 6]);
    desk.run(&text.replace("wrong]", "{name: wrong, min_heap_collector: slow}]"))
        .expect(2, &["`min_heap_collector`"]);
}

/// The slow collector does 12,500 operations a second, in the one heap that it fits.
pub fn all_collectors_get_the_same_load(desk: Desk) {
    desk.run(&experiment("rate: [50%, 120%]\nheap: [16MiB, 32MiB]"))
        .expect(0, &["12500 a second, under slow"]);
    let rates: Vec<_> =
        desk.column("workload_options").iter().map(|options| options["rate"].clone()).collect();
    assert_eq!(rates, [[6250; 4], [15_000; 4]].concat());
    assert_eq!(desk.column_of("calibration", "repetition"), [1, 1, 1, 1, 2, 3]);
}

pub fn what_cannot_be_calibrated_is_an_error_and_can_be_corrected(desk: Desk) {
    desk.run(&experiment("heap: 2x\nmin_heap_collector: failing"))
        .expect(1, &["minimum heap", "slot 3 dangles"]);
    desk.run(&experiment("heap: 2x\nmin_heap_collector: starved")).expect(1, &["this machine's memory"]);
    desk.run(&experiment("heap: 1MiB\nrate: 50%")).expect(1, &["every run failed"]);
    desk.run(&experiment("rate: 0.1%\ntimeout: 50s")).expect(1, &["a rate of 13", "`timeout` is 50s"]);
    desk.run(&experiment("rate: 10%\ntimeout: 50s")).expect(0, &[]);
    assert_eq!(desk.column("load_fraction"), [0.1, 0.1]);
}
