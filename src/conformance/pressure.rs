//! Which collections a subject must be seen to do, and the settings that provoke them.

use gclab_collectors::counters::{
    ALLOCATION_STALLS, CONCURRENT_MODE_FAILURES, DEGENERATED_COLLECTIONS, FULL_COLLECTIONS,
    IN_PLACE_RELOCATIONS, KEPT_OBJECTS, MIXED_COLLECTIONS, MUTATOR_RELOCATED_BYTES, RELOCATED_BYTES,
};

use gclab_runtime::options::Value::{self, Flag, Fraction, Number};
use gclab_runtime::plugin::Role;

use super::Subject;
use super::run::Tally;

const SEVERAL_CYCLES: u64 = 3;
const OPTIONAL: [&str; 5] =
    [MIXED_COLLECTIONS, "rset_coarsenings", MUTATOR_RELOCATED_BYTES, IN_PLACE_RELOCATIONS, KEPT_OBJECTS];

/// A way to provoke some kinds of collection: these settings, in a heap that shrinks until they occur.
pub(super) struct Pressure {
    /// How the names of their counters end.
    provokes: &'static [&'static str],
    /// Each is used by the collectors and barriers that have it.
    pub(super) settings: &'static [(&'static str, Value)],
    /// With narrow references. The checksummed workloads keep 3 to 6 MiB alive.
    pub(super) first_heap: u64,
}

pub(super) const PRESSURES: [Pressure; 4] = [
    // One cycle after another, with young collections in their midst.
    Pressure {
        provokes: &["_cycles", RELOCATED_BYTES],
        settings: &[
            ("start_occupancy", Fraction(0.01)),
            ("young", Fraction(0.1)),
            ("max_live", Fraction(1.0)),
        ],
        first_heap: 32 << 20,
    },
    // Cycles start too late, and survivors fit nowhere.
    Pressure {
        provokes: &["_failures", "_stalls", IN_PLACE_RELOCATIONS, KEPT_OBJECTS],
        settings: &[
            ("start_occupancy", Fraction(1.0)),
            ("young", Fraction(0.9)),
            ("survivor", Fraction(0.01)),
            ("reserve", Fraction(0.0)),
        ],
        first_heap: 24 << 20,
    },
    // Small regions, whose remembered sets have hardly any bitmaps.
    Pressure {
        provokes: &["_coarsenings"],
        settings: &[
            ("region_size", Number(64 << 10)),
            ("sparse_cards", Number(0)),
            ("fine_tables", Number(1)),
            ("backlog", Number(0)),
            ("eager_refinement", Flag(true)),
        ],
        first_heap: 20 << 20,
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
        let is_wanted = |counter: &str| OPTIONAL.contains(&counter) || required(subject, tally, counter) > 0;
        tally.counters.keys().any(|counter| self.is_for(counter) && is_wanted(counter))
    }

    /// The counters that it has yet to raise.
    pub(super) fn missing<'t>(&self, subject: &Subject, tally: &'t Tally) -> Vec<&'t str> {
        let counters = tally.counters.iter().filter(|(counter, _)| self.is_for(counter));
        let short = counters.filter(|&(counter, &count)| count < required(subject, tally, counter));
        short.map(|(counter, _)| counter.as_str()).collect()
    }
}

/// Whether a counter shows that something happened which a pressure is for.
pub(super) fn is_occurrence(counter: &str) -> bool {
    PRESSURES.iter().any(|pressure| pressure.is_for(counter))
}

fn required(subject: &Subject, tally: &Tally, counter: &str) -> u64 {
    let is_concurrent = subject.is_concurrent();
    // One that stalls or degenerates compacts only at the brink of out-of-memory, which no heap size hits for sure.
    let stalls = is_concurrent
        && [ALLOCATION_STALLS, DEGENERATED_COLLECTIONS].iter().any(|&name| tally.counters.contains_key(name));
    match counter {
        FULL_COLLECTIONS => u64::from(!stalls),
        CONCURRENT_MODE_FAILURES => u64::from(is_concurrent && !stalls),
        RELOCATED_BYTES => u64::from(subject.barriers.contains_key(&Role::Load)),
        ALLOCATION_STALLS => u64::from(is_concurrent),
        // One whose old regions die whole needs no mixed collection, and one whose old pointers all lie
        // in one region cannot coarsen; the others take a race. So these are provoked, but not required of each workload.
        _ if OPTIONAL.contains(&counter) => 0,
        _ if counter.ends_with("_cycles") => SEVERAL_CYCLES * u64::from(is_concurrent),
        _ => 1,
    }
}
