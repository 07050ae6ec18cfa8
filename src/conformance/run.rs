//! One checked invocation, and the sum of several.

use std::collections::BTreeMap;
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use gclab_harness::lab::{Configuration, Failure, Lab, Measurement};
use gclab_runtime::collector::panic_message;
use gclab_runtime::events::{EventKind, EventLog};

pub(super) const GC_THREADS: [usize; 3] = [1, 2, 8];
const PATIENCE: Duration = Duration::from_secs(300);

/// What some runs did, or why one failed.
pub(super) type Verdict = Result<Tally, String>;

#[derive(Default)]
pub(super) struct Tally {
    pub(super) runs: u64,
    pub(super) counters: BTreeMap<String, u64>,
}

impl Tally {
    pub(super) fn of(measurement: Measurement) -> Self {
        Self { runs: 1, counters: measurement.counters }
    }

    pub(super) fn add(&mut self, other: Self) {
        self.runs += other.runs;
        for (name, amount) in other.counters {
            *self.counters.entry(name).or_default() += amount;
        }
    }
}

pub(super) fn invoke(lab: &dyn Lab, configuration: &Configuration) -> Result<Measurement, Failure> {
    // A plug-in can panic while it is built, before any thread of the heap could catch that.
    let invoked = watched(configuration, || catch_unwind(AssertUnwindSafe(|| lab.invoke(configuration))));
    let measurement = invoked.map_err(|payload| Failure::Crashed(panic_message(&*payload).into()))??;
    check_pauses(&measurement.events).map_err(Failure::Crashed)?;
    Ok(measurement)
}

pub(super) fn describe(failure: &Failure, configuration: &Configuration) -> String {
    let cause = match failure {
        Failure::OutOfMemory => "out of memory",
        Failure::Crashed(message) => message,
    };
    format!("{cause}\n    in {configuration:?}")
}

/// Threads cannot be killed, so a run that hangs ends the process.
fn watched<R>(configuration: &Configuration, work: impl FnOnce() -> R) -> R {
    std::thread::scope(|scope| {
        let (_running, ended) = channel::<()>();
        scope.spawn(move || {
            if ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                // Not `eprintln`, which a test would hold back until it ends.
                let _ = writeln!(std::io::stderr(), "still running after {PATIENCE:?}: {configuration:?}");
                std::process::exit(1);
            }
        });
        work()
    })
}

fn check_pauses(events: &EventLog) -> Result<(), String> {
    let mut previous_end = Duration::ZERO;
    for event in events.iter() {
        let EventKind::Pause(length) = event.kind else { continue };
        if event.start < previous_end {
            return Err(format!("{event:?} overlaps a pause that ended at {previous_end:?}"));
        }
        previous_end = event.start + length;
    }
    Ok(())
}
