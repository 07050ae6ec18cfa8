//! A log in HotSpot's unified format, with the decorators `uptime,level,tags`.
//!
//! GCViewer reads only the events whose names it knows, and ignores what follows a name in parentheses. So a
//! pause or phase that HotSpot lacks gets the nearest name that it has, and its own in parentheses.

use crate::activity::{Activity, NOT_A_COLLECTION, Pause, REACH, RELEASE, Span, WAKE};
use crate::record::Settings;
use crate::setting::key;

const MIB: u64 = 1 << 20;

/// Lines, each after its time.
#[derive(Default)]
struct Log(Vec<(u64, String)>);

impl Log {
    fn add(&mut self, ns: u64, level: &str, tags: &str, message: &str) {
        self.0.push((ns, format!("[{:.3}s][{level}][{tags:9}] {message}\n", ns as f64 / 1e9)));
    }

    fn pause(&mut self, number: usize, pause: &Pause<'_>, heap: Option<String>) {
        let (name, shows_heap) = pause_name(&pause.span.event.name);
        let cause = pause.span.event.cause.as_deref().map(|cause| format!(" ({})", words(cause)));
        let title = format!("GC({number}) Pause {name}{}", cause.unwrap_or_default());
        // GCViewer would warn of a pause that lacks its sizes. It still gets the time, from the safepoint's line.
        let level = if shows_heap && heap.is_none() { "debug" } else { "info" };
        self.add(pause.span.start, level, "gc,start", &title);
        for phase in
            pause.phases.iter().filter(|phase| ![REACH, RELEASE, WAKE].contains(&phase.event.name.as_str()))
        {
            let message = format!("GC({number}) {} {}", phase_name(&phase.event.name), length(phase));
            self.add(phase.end, level, "gc,phases", &message);
        }
        let heap = heap.filter(|_| shows_heap).unwrap_or_default();
        self.add(pause.span.end, level, "gc", &format!("{title}{heap} {}", length(&pause.span)));
    }

    /// As JDK 11 words it, which is the form that GCViewer reads.
    fn safepoint(&mut self, pause: &Pause<'_>) {
        let seconds = |span: &Span<'_>| format!("{:.7} seconds", span.length() as f64 / 1e9);
        let reach = pause.phases.iter().find(|phase| phase.event.name == REACH);
        let reach =
            reach.map(|reach| format!(", Stopping threads took: {}", seconds(reach))).unwrap_or_default();
        let message =
            format!("Total time for which application threads were stopped: {}{reach}", seconds(&pause.span));
        self.add(pause.span.end, "info", "safepoint", &message);
    }

    /// GCViewer skips the debug level, where the phases go that it would not know.
    fn concurrent(&mut self, number: usize, phase: &Span<'_>) {
        let name = words(&phase.event.name);
        let name = name.trim_start_matches("Concurrent ");
        let title = format!("GC({number}) Concurrent {name}");
        if matches!(name, "Mark" | "Preclean" | "Sweep" | "Reset" | "Relocate") {
            self.add(phase.start, "info", "gc", &title);
            self.add(phase.end, "info", "gc", &format!("{title} {}", length(phase)));
        } else {
            self.add(phase.end, "debug", "gc,phases", &format!("{title} {}", length(phase)));
        }
    }
}

pub fn render(settings: &Settings, activity: &Activity<'_>) -> String {
    let mut log = Log::default();
    log.add(
        0,
        "info",
        "gc",
        &format!("Using {}", settings.collector.replace(|it: char| !it.is_ascii_alphanumeric(), " ")),
    );
    let collections = activity.pauses.iter().filter(|pause| pause.span.event.name != NOT_A_COLLECTION);
    let concurrent = activity.concurrent.iter().filter(|phase| phase.event.name != WAKE);
    let mut starts: Vec<_> = collections.map(|it| &it.span).chain(concurrent.clone()).map(identity).collect();
    starts.sort_unstable();
    let number = |span: &Span<'_>| starts.partition_point(|&other| other < identity(span));
    for pause in &activity.pauses {
        if pause.span.event.name != NOT_A_COLLECTION {
            let sizes = |(before, after)| {
                format!(" {}M->{}M({}M)", before / MIB, after / MIB, settings.heap_bytes.div_ceil(MIB))
            };
            log.pause(number(&pause.span), pause, activity.occupancy_around(pause).map(sizes));
        }
        log.safepoint(pause);
    }
    concurrent.for_each(|phase| log.concurrent(number(phase), phase));
    for stall in &activity.stalls {
        log.add(
            stall.end,
            "info",
            "gc,alloc",
            &format!("{} Stall {}", words(&stall.event.name), length(stall)),
        );
    }
    log.0.sort_by_key(|&(ns, _)| ns);
    log.0.into_iter().map(|(_, line)| line).collect()
}

/// Orders the events that get a number.
fn identity<'a>(span: &Span<'a>) -> (u64, u64, &'a str) {
    (span.start, span.end, &span.event.name)
}

fn length(span: &Span<'_>) -> String {
    format!("{:.3}ms", span.length() as f64 / 1e6)
}

/// The name after `Pause`, and whether HotSpot gives the heap's occupancy with it.
fn pause_name(name: &str) -> (String, bool) {
    match key(name).as_str() {
        "young" | "full" | "initial_mark" | "remark" | "cleanup" => (words(name), true),
        "mixed" => ("Young (Mixed)".to_owned(), true),
        "degenerated" => ("Degenerated GC".to_owned(), true),
        "mark_start" | "mark_end" | "relocate_start" => (words(name), false),
        "init_mark" | "final_mark" => (words(name), false),
        "init_update" | "final_update" => (words(name) + " Refs", false),
        "init_evacuation" | "final_roots" => (format!("Final Mark ({})", words(name)), false),
        _ => (format!("Remark ({})", words(name)), true),
    }
}

fn phase_name(name: &str) -> String {
    match name {
        "mark" => "Marking Phase".to_owned(),
        "compact" => "Compaction Phase".to_owned(),
        "copy" => "Evacuate Collection Set".to_owned(),
        _ => format!("Other ({})", words(name)),
    }
}

/// Capitalized words of letters alone: to a reader of the log, a digit starts the numbers.
fn words(name: &str) -> String {
    let words = name.split(|letter: char| !letter.is_ascii_alphabetic()).filter(|word| !word.is_empty());
    words.map(|word| word[..1].to_uppercase() + &word[1..]).collect::<Vec<_>>().join(" ")
}
