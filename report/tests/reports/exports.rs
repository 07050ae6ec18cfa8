//! Logs and timelines.

use gclab_report::trace::EventKind::{Level, Phase, Stall};
use serde_json::{Value, json};

use crate::made_up::{MS, Results, Run, settings};

fn exported() -> Results {
    let mut run = Run::taking(100.0)
        .pausing("mixed", 10 * MS, 5 * MS)
        .with("safepoint-reach", 10 * MS, Phase { duration_ns: MS / 4 })
        .with("heap_used", 11 * MS, Level { bytes: 40 << 20 })
        .with("remembered set", 11 * MS, Phase { duration_ns: MS })
        .with("heap_used", 15 * MS, Level { bytes: 12 << 20 })
        .with("concurrent mark", 8 * MS, Phase { duration_ns: 22 * MS })
        .with("allocation", 20 * MS, Stall { duration_ns: 4 * MS })
        .with("allocation", 22 * MS, Stall { duration_ns: 4 * MS })
        .pausing("safepoint", 40 * MS, MS);
    run.events[0].cause = Some("allocation failure".to_owned());
    let results = Results::new([(settings("g1", "work"), vec![run])]);
    results.present(json!({"logs": true, "timelines": true}));
    results
}

#[test]
fn a_log_is_in_hotspots_words() {
    let expected = "\
[0.000s][info][gc       ] Using g1
[0.008s][info][gc       ] GC(0) Concurrent Mark
[0.010s][info][gc,start ] GC(1) Pause Young (Mixed) (Allocation Failure)
[0.012s][info][gc,phases] GC(1) Other (Remembered Set) 1.000ms
[0.015s][info][gc       ] GC(1) Pause Young (Mixed) (Allocation Failure) 40M->12M(64M) 5.000ms
[0.015s][info][safepoint] Total time for which application threads were stopped: 0.0050000 seconds, Stopping threads took: 0.0002500 seconds
[0.024s][info][gc,alloc ] Allocation Stall 4.000ms
[0.026s][info][gc,alloc ] Allocation Stall 4.000ms
[0.030s][info][gc       ] GC(0) Concurrent Mark 22.000ms
[0.041s][info][safepoint] Total time for which application threads were stopped: 0.0010000 seconds
";
    assert_eq!(exported().read("logs/001-01.gc.log"), expected);
}

#[test]
fn a_timeline_has_every_event_and_overlapping_ones_on_their_own_tracks() {
    let timeline: Value = serde_json::from_str(&exported().read("timelines/001-01.trace.json")).unwrap();
    let of_type = |kind: &'static str| {
        timeline["traceEvents"].as_array().unwrap().iter().filter(move |it| it["ph"] == kind)
    };
    let slices: Vec<_> = of_type("X").map(|it| json!([it["tid"], it["name"], it["ts"], it["dur"]])).collect();
    let expected = json!([
        [2, "mixed", 10e3, 5e3],
        [2, "safepoint-reach", 10e3, 250.0],
        [2, "remembered set", 11e3, 1e3],
        [2, "safepoint", 40e3, 1e3],
        [3, "concurrent mark", 8e3, 22e3],
        [4, "allocation", 20e3, 4e3],
        [5, "allocation", 22e3, 4e3],
    ]);
    assert_eq!(json!(slices), expected);
    assert_eq!(of_type("C").map(|it| &it["args"]["bytes"]).collect::<Vec<_>>(), [40 << 20, 12 << 20]);
}
