//! Reads a JVM's unified log, of the tags `gc` and `safepoint`, into events.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use anyhow::{Result, ensure};
use gclab_runtime::events::{Event, EventKind, EventLog};
use gclab_runtime::pause::{HEAP_USED, REACH};

/// A pause has the first of these names whose sign is in the lines of its safepoint.
const PAUSES: [(&str, &str); 17] = [
    ("Pause Full", "full"),
    ("Pause Degenerated", "degenerated"),
    ("Pause Young (Mixed)", "mixed"),
    ("Pause Young", "young"),
    ("Pause Initial Mark", "initial mark"),
    ("Pause Remark", "remark"),
    ("Pause Cleanup", "cleanup"),
    ("Pause Init Mark", "init mark"),
    ("Pause Final Mark", "final mark"),
    ("Pause Init Update Refs", "init update"),
    ("Pause Final Update Refs", "final update"),
    ("Pause Final Roots", "final roots"),
    ("MarkStart", "mark start"),
    ("MarkEnd", "mark end"),
    ("RelocateStart", "relocate start"),
    ("ZOperation", "zgc"),
    ("", "safepoint"),
];

/// A line that ends a collection counts for the first of these whose sign it has.
const COLLECTIONS: [(&str, &str); 11] = [
    ("Pause Full", "full_collections"),
    ("Pause Degenerated", "degenerated_collections"),
    ("Pause Young (Mixed)", "mixed_collections"),
    ("Pause Young", "young_collections"),
    ("Minor Collection", "young_collections"),
    ("Major Collection", "concurrent_cycles"),
    ("Garbage Collection (", "concurrent_cycles"),
    ("Concurrent Mark Cycle", "concurrent_cycles"),
    ("Concurrent Cycle", "concurrent_cycles"),
    ("Concurrent Sweep", "concurrent_cycles"),
    ("Pause Final Mark", "concurrent_cycles"),
];
const EVACUATION_FAILURES: &str = "evacuation_failures";
const ALLOCATION_STALLS: &str = "allocation_stalls";

/// The events within `span`, timed from its start, and the sums of their counts.
pub fn read(log: &str, span: &Range<Duration>) -> Result<(EventLog, BTreeMap<String, u64>)> {
    let mut reader = Reader::default();
    for line in log.lines() {
        if let Some((time, text)) = line.strip_prefix('[').and_then(|line| line.split_once("] "))
            && let Some(time) = duration(time.trim_end())
        {
            reader.line(time, text);
        }
    }
    // The twin asks for one, so that a log that was cut short or is of an unknown form cannot pass for a
    // run without pauses.
    ensure!(reader.last_safepoint >= span.end, "the JVM's log lacks its last safepoint; is the disk full?");
    let events: Vec<_> = reader.events.into_iter().filter_map(|event| event.within(span.clone())).collect();
    let events = EventLog::from(events);
    let names = COLLECTIONS.iter().map(|&(_, name)| name).chain([EVACUATION_FAILURES, ALLOCATION_STALLS]);
    let counters = crate::lab::counters(names, &events);
    Ok((events, counters))
}

#[derive(Default)]
struct Reader {
    events: Vec<Event>,
    /// The best index into [`PAUSES`] since the last safepoint.
    pause: Option<usize>,
    last_safepoint: Duration,
}

impl Reader {
    /// A line is written when what it tells of has ended.
    fn line(&mut self, end: Duration, text: &str) {
        let pause = PAUSES.iter().position(|(sign, _)| text.contains(sign));
        self.pause = self.pause.into_iter().chain(pause).min();
        let length = text.rsplit(' ').next().and_then(duration);
        if let Some((total, reach)) = safepoint(text) {
            let (name, start) =
                (self.pause.take().map_or("", |index| PAUSES[index].1), end.saturating_sub(total));
            self.add(REACH, start, EventKind::Phase(reach));
            self.add(name, start, EventKind::Pause(total));
            self.last_safepoint = end;
        } else if let (Some(length), true) = (length, text.contains(" Stall (mutator-")) {
            let is_allocation = text.starts_with("Allocation");
            let name = if is_allocation { "allocation" } else { "relocation" };
            self.add(name, end.saturating_sub(length), EventKind::Stall(length));
            if is_allocation {
                self.add(ALLOCATION_STALLS, end, EventKind::Count(1));
            }
        } else {
            self.collection(end, length, text);
        }
    }

    fn collection(&mut self, end: Duration, length: Option<Duration>, text: &str) {
        let used = text.split(' ').find_map(|word| word.split_once("->"));
        if let (Some(before), Some(length)) = (used.and_then(|(before, _)| bytes(before)), length) {
            self.add(HEAP_USED, end.saturating_sub(length), EventKind::Level(before));
        }
        if let Some(after) = used.and_then(|(_, after)| bytes(after)) {
            self.add(HEAP_USED, end, EventKind::Level(after));
        }
        if let Some((_, counter)) = COLLECTIONS.iter().find(|(sign, _)| text.contains(sign))
            && (length.is_some() || used.is_some())
        {
            self.add(counter, end, EventKind::Count(1));
        }
        if text.contains("To-space exhausted") || text.contains("(Evacuation Failure") {
            self.add(EVACUATION_FAILURES, end, EventKind::Count(1));
        }
    }

    fn add(&mut self, name: &'static str, start: Duration, kind: EventKind) {
        self.events.push(Event::new(name, start, kind));
    }
}

/// The length of a safepoint and the time to reach it, in the words of JDK 13 and later or of JDK 11.
fn safepoint(text: &str) -> Option<(Duration, Duration)> {
    let field = |name| duration(text.split_once(name)?.1.split(", ").next()?);
    (field(", Total: ").zip(field("Reaching safepoint: ")))
        .or_else(|| field("threads were stopped: ").zip(field("Stopping threads took: ")))
}

/// As in `12 ns`, `1.5ms` or `0,002 seconds`: some JVMs print in the user's locale.
fn duration(text: &str) -> Option<Duration> {
    humantime::parse_duration(&text.replace(',', ".")).ok()
}

/// As in `12M(24M)` or `12M(50%)`.
fn bytes(text: &str) -> Option<u64> {
    parse_size::Config::new().with_binary().parse_size(text.split('(').next()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const END: &str = "[9000000000ns] Safepoint \"ThreadDump\", Reaching safepoint: 1 ns, Total: 2 ns\n";

    /// The events from the first second to the second, but for the time to reach safepoints.
    fn events(log: &str) -> Vec<String> {
        let (events, _) =
            read(&format!("{log}\n{END}"), &(Duration::from_secs(1)..Duration::from_secs(2))).unwrap();
        let shown = events.iter().filter(|event| event.name != REACH);
        shown.map(|event| format!("{} {:?} {:?}", event.name, event.start, event.kind)).collect()
    }

    #[test]
    fn a_pause_is_its_whole_safepoint_within_the_measured_span() {
        let log = r#"[900000000ns] Safepoint "G1PauseRemark", Reaching safepoint: 5 ns, Total: 70 ns
[1100000000ns] GC(5) Pause Young (Mixed) (G1 Evacuation Pause) (Evacuation Failure: Allocation) 19M->12M(24M) 7.000ms
[1101000000ns] Safepoint "G1CollectForAllocation", Time since last: 9 ns, Reaching safepoint: 5350 ns, At safepoint: 1 ns, Leaving safepoint: 10309 ns, Total: 9000000 ns, Threads: 0 runnable, 12 total
[1200000000ns] GC(6) Concurrent Mark Cycle
[1300000000ns] GC(6) Concurrent Mark Cycle 100.000ms
[2001000000ns] Safepoint "Cleanup", Time since last: 1 ns, Reaching safepoint: 7 ns, Cleanup: 4 ns, At safepoint: 3 ns, Total: 3000000 ns"#;
        let expected = [
            "heap_used 93ms Level(19922944)",
            "heap_used 100ms Level(12582912)",
            "mixed_collections 100ms Count(1)",
            "evacuation_failures 100ms Count(1)",
            "mixed 92ms Pause(9ms)",
            "concurrent_cycles 300ms Count(1)",
            "safepoint 998ms Pause(2ms)",
        ];
        assert_eq!(events(log), expected);
    }

    #[test]
    fn jdk_11_has_other_words() {
        let log = "[1100000000ns] Entering safepoint region: GenCollectForAllocation
[1126000000ns] GC(4) Pause Full (Allocation Failure) 26,000ms
[1126000000ns] GC(3) Pause Young (Allocation Failure) 26,000ms
[1127000000ns] Total time for which application threads were stopped: 0,0270000 seconds, Stopping threads took: 0,0003785 seconds";
        let expected =
            ["full_collections 126ms Count(1)", "young_collections 126ms Count(1)", "full 100ms Pause(27ms)"];
        assert_eq!(events(log), expected);
    }

    #[test]
    fn only_mutators_stall() {
        let log = "[1100000000ns] Allocation Stall (mutator-1) 52.000ms
[1200000000ns] Allocation Stall (C1 CompilerThread0) 109.935ms
[1300000000ns] GC(13) Minor Collection (Allocation Stall)
[1400000000ns] GC(13) Minor Collection (Allocation Stall) Aborted";
        assert_eq!(events(log), ["allocation 48ms Stall(52ms)", "allocation_stalls 100ms Count(1)"]);
    }

    #[test]
    fn a_log_that_ends_early_is_no_run_without_pauses() {
        assert!(read(END, &(Duration::from_secs(8)..Duration::from_secs(10))).is_err());
    }
}
