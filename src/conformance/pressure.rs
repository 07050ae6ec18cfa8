//! Which collections a subject must be seen to do, and the settings that provoke them.

use gclab_collectors::counters::{ALLOCATION_STALLS, CONCURRENT_MODE_FAILURES, FULL_COLLECTIONS};

use super::Subject;
use super::run::Tally;

const SEVERAL_CYCLES: u64 = 3;

/// A way to provoke some kinds of collection: these settings, in a heap that shrinks until they occur.
pub(super) struct Pressure {
    /// How the names of their counters end.
    provokes: &'static [&'static str],
    /// Each is used by the collectors that have it.
    pub(super) settings: &'static [(&'static str, f64)],
    /// With narrow references. The checksummed workloads keep 3 to 6 MiB alive.
    pub(super) first_heap: u64,
}

pub(super) const PRESSURES: [Pressure; 3] = [
    // One cycle after another, with young collections in their midst.
    Pressure {
        provokes: &["_cycles"],
        settings: &[("start_occupancy", 0.01), ("young", 0.1)],
        first_heap: 32 << 20,
    },
    // Cycles start too late, and survivors fit nowhere.
    Pressure {
        provokes: &["_failures", "_stalls"],
        settings: &[("start_occupancy", 1.0), ("young", 0.9), ("survivor", 0.01)],
        first_heap: 24 << 20,
    },
    // Last, since a fallback has often been the full collection that this would shrink the heap for.
    Pressure { provokes: &["_collections"], settings: &[], first_heap: 12 << 20 },
];

impl Pressure {
    fn is_for(&self, counter: &str) -> bool {
        self.provokes.iter().any(|ending| counter.ends_with(ending))
    }

    /// Whether the subject has anything for it to provoke.
    pub(super) fn applies(&self, subject: &Subject, tally: &Tally) -> bool {
        tally.counters.keys().any(|counter| self.is_for(counter) && required(subject, tally, counter) > 0)
    }

    /// The counters that it has yet to raise.
    pub(super) fn missing<'t>(&self, subject: &Subject, tally: &'t Tally) -> Vec<&'t str> {
        let counters = tally.counters.iter().filter(|(counter, _)| self.is_for(counter));
        let short = counters.filter(|&(counter, &count)| count < required(subject, tally, counter));
        short.map(|(counter, _)| counter.as_str()).collect()
    }
}

/// Whether a counter counts collections or fallbacks, as opposed to bytes or work.
pub(super) fn is_occurrence(counter: &str) -> bool {
    PRESSURES.iter().any(|pressure| pressure.is_for(counter))
}

fn required(subject: &Subject, tally: &Tally, counter: &str) -> u64 {
    let is_concurrent = subject.is_concurrent();
    // One that stalls stops the world only at the brink of out-of-memory, which no heap size hits for sure.
    let stalls = is_concurrent && tally.counters.contains_key(ALLOCATION_STALLS);
    match counter {
        FULL_COLLECTIONS => u64::from(!stalls),
        CONCURRENT_MODE_FAILURES => u64::from(is_concurrent && !stalls),
        ALLOCATION_STALLS => u64::from(is_concurrent),
        _ if counter.ends_with("_cycles") => SEVERAL_CYCLES * u64::from(is_concurrent),
        _ => 1,
    }
}
