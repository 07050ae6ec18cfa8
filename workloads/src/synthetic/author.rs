//! Writes each operation's script. None of this depends on the barrier, so it is compiled once.

use super::accesses::Accesses;
use super::births::Births;
use super::quota::Quota;
use super::script::{Large, Script};
use super::settings::{
    ALLOCATIONS, BURST_ALLOCATIONS, BURST_EVERY, BURST_SHARE, COPIES, COPY_LENGTH, LARGE_KEPT, LARGE_OBJECTS,
    LARGE_SIZE, PHASE_ACCESSES, PHASE_ALLOCATIONS, PHASE_DROP, PHASE_OPS,
};
use crate::{Part, Rng};

/// Groups die or are rebuilt over this part of a phase, so that no one operation takes long.
const TRANSITION: f64 = 0.25;
/// A thread's own array has room for this many copies.
const COPIES_HELD: usize = 4;

/// One thread's program.
pub struct Author {
    /// How many cells the thread owns.
    pub cells: usize,
    pub births: Births,
    accesses: Accesses,
    script: Script,
    rng: Rng,
    operation: u64,
    allocations: (f64, Quota),
    phases: Option<Phases>,
    bursts: Option<Bursts>,
    copies: (f64, Quota),
    copy_length: usize,
    directory_length: usize,
    large_objects: (f64, Quota),
    large: Large,
    pub large_kept: usize,
}

struct Phases {
    length: u64,
    dropped: f64,
    allocations: f64,
    accesses: f64,
}

struct Bursts {
    period: u64,
    calm: u64,
    allocations: f64,
}

impl Author {
    pub fn new(part: &Part<'_>) -> Self {
        let Part { threads, size, options, .. } = *part;
        let cells = super::cells(options, size);
        let mut rng = part.rng.clone();
        // Streams of their own, so that a sweep of the accesses allocates the very same objects.
        let mut stream = || Rng::new(rng.bits(), 0);
        let period = |setting| Some(options.number(setting).div_ceil(threads as u64)).filter(|&ops| ops > 0);
        Self {
            cells,
            births: Births::new(part, cells, stream()),
            accesses: Accesses::new(part, cells, stream()),
            script: Script::default(),
            rng: stream(),
            operation: 0,
            allocations: (options.number(&ALLOCATIONS) as f64, Quota::default()),
            phases: period(&PHASE_OPS).map(|length| Phases {
                length,
                dropped: options.fraction(&PHASE_DROP) * (cells - 1) as f64,
                allocations: options.fraction(&PHASE_ALLOCATIONS),
                accesses: options.fraction(&PHASE_ACCESSES),
            }),
            bursts: period(&BURST_EVERY).map(|period| Bursts {
                period,
                calm: (period as f64 * (1.0 - options.fraction(&BURST_SHARE))).round() as u64,
                allocations: options.fraction(&BURST_ALLOCATIONS),
            }),
            copies: (options.fraction(&COPIES), Quota::default()),
            copy_length: (options.number(&COPY_LENGTH) as usize).min(cells * threads),
            directory_length: cells * threads,
            large_objects: (options.fraction(&LARGE_OBJECTS), Quota::default()),
            large: Large { index: 0, words: options.number(&LARGE_SIZE) as usize / 8 - 1, stamp: 0 },
            large_kept: options.number(&LARGE_KEPT) as usize,
        }
    }

    /// The length of the array that the thread copies into.
    pub fn copied_length(&self) -> usize {
        if self.copies.0 > 0.0 { COPIES_HELD * self.copy_length } else { 0 }
    }

    /// The script that gives the next empty cell its first group.
    pub fn fill_a_cell(&mut self) -> &Script {
        self.script.births.clear();
        self.births.resize(self.births.filled() + 1, &mut self.script.births);
        &self.script
    }

    pub fn next_operation(&mut self) -> &Script {
        self.script.births.clear();
        self.script.walks.clear();
        self.script.old_stores.clear();
        let (allocations, accesses) = self.follow_phases();
        let burst = self.bursts.as_ref().filter(|bursts| self.operation % bursts.period >= bursts.calm);
        let allocations = self.allocations.0 * allocations * burst.map_or(1.0, |burst| burst.allocations);
        let replaced = self.births.add(self.allocations.1.take(allocations), &mut self.script.births);
        self.accesses.add(accesses, replaced, self.births.filled(), &mut self.script);
        self.script.copy = (self.copies.1.take(self.copies.0) > 0).then(|| {
            let from = self.rng.below(self.directory_length - self.copy_length + 1);
            (from..from + self.copy_length, self.rng.below((COPIES_HELD - 1) * self.copy_length + 1))
        });
        self.script.large = (self.large_objects.1.take(self.large_objects.0) > 0).then(|| {
            self.large.index = (self.large.index + 1) % self.large_kept;
            Large { stamp: self.rng.bits(), ..self.large }
        });
        self.operation += 1;
        &self.script
    }

    /// Drops or rebuilds groups, and returns the factors on allocations and on accesses.
    fn follow_phases(&mut self) -> (f64, f64) {
        let Some(phases) = self.phases.as_ref().filter(|phases| self.operation >= phases.length) else {
            return (1.0, 1.0);
        };
        let (is_second, elapsed) = (self.operation / phases.length % 2 == 1, self.operation % phases.length);
        if elapsed == 0 {
            self.accesses.move_hot_part();
        }
        let progress = ((elapsed + 1) as f64 / (TRANSITION * phases.length as f64)).min(1.0);
        let empty = phases.dropped * if is_second { progress } else { 1.0 - progress };
        self.script.emptied = self.births.resize(self.cells - empty as usize, &mut self.script.births);
        if is_second { (phases.allocations, phases.accesses) } else { (1.0, 1.0) }
    }
}
