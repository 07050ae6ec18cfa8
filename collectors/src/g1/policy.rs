//! How large eden gets, and which old regions a pause takes, from a model of costs that it keeps learning.
//!
//! ```text
//! pause = fixed + cards scanned * cost of a card + granules copied * cost of a granule
//! ```

use std::time::Duration;

use gclab_runtime::options::Options;

use super::goal::Goal;
use super::settings::{EAGER_REFINEMENT, GENERATIONS, MAX_AGE};
use crate::parts::estimate::Estimate;
use crate::parts::tenuring::Tenuring;

/// The share of the goal that is planned for. The rest is for what the model gets wrong.
const PLANNED: f64 = 0.75;
const MAX_LIVE_SHARE: f64 = 0.85;
const TOLERATED_WASTE: f64 = 0.05;
const MIN_EDEN: f64 = 0.01;
const MAX_EDEN: f64 = 0.6;
const RESERVE: f64 = 0.05;
const MAX_BACK_OFF: usize = 32;
/// Only refinement empties a barrier's queue. So it runs, whether it pays or not, when this many heaps' worth
/// of regions have become old without it.
const MAX_UNREFINED: usize = 4;
const MIXED_PAUSES: usize = 8;

/// An old region that is worth evacuating.
#[derive(Clone, Copy)]
pub struct Candidate {
    pub region: usize,
    pub live: usize,
    /// The size of its remembered set.
    pub cards: usize,
}

/// What one evacuation did, in granules and cards.
pub struct Observation {
    pub young: usize,
    pub young_copied: usize,
    pub copied: usize,
    pub cards: usize,
    /// Those that the old regions' remembered sets brought.
    pub old_cards: usize,
    pub cards_with_pointers: usize,
    pub scan_time: Duration,
    pub copy_time: Duration,
    pub other_time: Duration,
    pub end: Duration,
}

pub struct Policy {
    regions: usize,
    region_granules: usize,
    has_generations: bool,
    refines_eagerly: bool,
    /// Times are in nanoseconds.
    goal: Goal,
    fixed: Estimate,
    card_cost: Estimate,
    granule_cost: Estimate,
    survival: Estimate,
    /// The cards that a pause scans whatever it evacuates.
    pending_cards: Estimate,
    /// Those of the last pause that refinement could have spared it.
    idle_cards: usize,
    has_refined: bool,
    /// How many regions had become old at the last refinement.
    refined_growth: usize,
    /// How many pauses go by without refinement, and how many more must. Where mutators dirty cards
    /// again as fast as they are refined, it only takes their processor.
    back_off: usize,
    resting: usize,
    /// The most profitable last.
    candidates: Vec<Candidate>,
    least_per_pause: usize,
    eden_target: usize,
    eden_taken: usize,
    pub tenuring: Tenuring,
}

impl Policy {
    pub fn new(regions: usize, region_granules: usize, options: &Options) -> Self {
        let mut policy = Self {
            regions,
            region_granules,
            has_generations: options.flag(&GENERATIONS),
            refines_eagerly: options.flag(&EAGER_REFINEMENT),
            goal: Goal::new(options),
            fixed: Estimate::new(0.0),
            card_cost: Estimate::new(100.0),
            granule_cost: Estimate::new(5.0),
            survival: Estimate::new(1.0),
            pending_cards: Estimate::new(0.0),
            idle_cards: 0,
            has_refined: false,
            refined_growth: 0,
            back_off: 0,
            resting: 0,
            candidates: Vec::new(),
            least_per_pause: 0,
            eden_target: 0,
            eden_taken: 0,
            tenuring: Tenuring::new(options.number(&MAX_AGE) as usize),
        };
        policy.plan_eden(regions, 0);
        policy
    }

    fn budget(&self) -> f64 {
        self.goal.nanos() * PLANNED
    }

    fn share(&self, share: f64) -> usize {
        (self.regions as f64 * share).ceil() as usize
    }

    pub fn allows_another_region(&self) -> bool {
        // Without generations, a pause has nothing to do until there are candidates.
        self.eden_taken < self.eden_target || !self.has_generations && !self.has_candidates()
    }

    /// Counts regions that mutators have taken, when `old_growth` have ever become old. Returns whether it is time to
    /// refine.
    pub fn took_regions(&mut self, count: usize, old_growth: usize) -> bool {
        self.eden_taken += count;
        let is_worth_it = self.idle_cards as f64 * self.card_cost.mean > self.budget() / 8.0;
        let is_time = is_worth_it && self.resting == 0 && self.eden_taken == self.eden_target.div_ceil(2);
        self.has_refined |= is_time;
        let is_due = is_time
            || self.refines_eagerly
            || old_growth - self.refined_growth > MAX_UNREFINED * self.regions;
        if is_due {
            self.refined_growth = old_growth;
        }
        is_due
    }

    /// How many granules survivors may fill.
    pub fn survivor_room(&self) -> usize {
        self.tenuring.room(self.eden_target.div_ceil(8) * self.region_granules)
    }

    pub fn tenuring_age(&self) -> usize {
        self.tenuring.age(self.survivor_room())
    }

    /// How many regions the young generation needs to go on as it is, with room to evacuate it.
    pub fn young_needs(&self) -> usize {
        let eden = self.eden_target.min(self.share(0.15));
        eden + (eden as f64 * self.survival.get().min(1.0)) as usize + self.share(RESERVE)
    }

    pub fn learn(&mut self, seen: &Observation) {
        let nanos = |time: Duration| time.as_nanos() as f64;
        self.goal.learn(seen.copy_time, seen.scan_time + seen.other_time, seen.end);
        let mut fixed = nanos(seen.other_time);
        // In a small amount of work the cost of starting it would pass for the cost of each unit.
        for (estimate, time, units, least) in [
            (&mut self.card_cost, seen.scan_time, seen.cards, 1_000),
            (&mut self.granule_cost, seen.copy_time, seen.copied, 30_000),
        ] {
            if units >= least { estimate.add(nanos(time) / units as f64) } else { fixed += nanos(time) }
        }
        self.fixed.add(fixed);
        if seen.young >= self.eden_target * self.region_granules / 2 && seen.young > 0 {
            self.survival.add(seen.young_copied as f64 / seen.young as f64);
            self.pending_cards.add(seen.cards.saturating_sub(seen.old_cards) as f64);
        }
        let idle_cards = seen.cards.saturating_sub(seen.old_cards.max(seen.cards_with_pointers));
        self.resting = self.resting.saturating_sub(1);
        if std::mem::take(&mut self.has_refined) {
            self.back_off =
                if idle_cards > self.idle_cards / 2 { (2 * self.back_off + 1).min(MAX_BACK_OFF) } else { 0 };
            self.resting = self.back_off;
        }
        self.idle_cards = idle_cards;
    }

    fn unavoidable(&self) -> f64 {
        self.fixed.get() + self.pending_cards.get() * self.card_cost.get()
    }

    fn young_region_cost(&self) -> f64 {
        self.region_granules as f64 * self.survival.get().min(1.0) * self.granule_cost.get()
    }

    fn cost(&self, candidate: &Candidate) -> f64 {
        candidate.live as f64 * self.granule_cost.get() + candidate.cards as f64 * self.card_cost.get()
    }

    /// Sizes the next eden to fit both the goal and the `free` regions.
    pub fn plan_eden(&mut self, free: usize, survivors: usize) {
        (self.eden_target, self.eden_taken) = (self.eden_for(free, survivors), 0);
    }

    /// Lets the eden that is filling grow into regions that a marking has freed.
    pub fn extend_eden(&mut self, free: usize, survivors: usize) {
        self.eden_target = self.eden_target.max(self.eden_for(free + self.eden_taken, survivors));
    }

    fn eden_for(&self, free: usize, survivors: usize) -> usize {
        // If the cards alone miss the goal, short intervals would only multiply that cost.
        let time = (self.budget() - self.unavoidable()).max(self.budget() / 2.0);
        let time = if self.has_candidates() { time / 2.0 } else { time };
        let in_time = if self.has_generations {
            (time / self.young_region_cost().max(1.0)) as usize
        } else {
            self.share(RESERVE)
        };
        let to_space = if self.has_generations { (self.survival.get() * 1.25 + 0.05).min(1.1) } else { 0.0 };
        let in_space =
            (free.saturating_sub(self.share(RESERVE) + survivors) as f64 / (1.0 + to_space)) as usize;
        in_time
            .saturating_sub(survivors)
            .clamp(self.share(MIN_EDEN), self.share(MAX_EDEN))
            .min(in_space)
            .max(1)
    }

    pub fn has_candidates(&self) -> bool {
        !self.candidates.is_empty()
    }

    /// Keeps those that are worth it, in order of free memory gained per time.
    pub fn set_candidates(&mut self, mut candidates: Vec<Candidate>) {
        let size = self.region_granules;
        candidates.retain(|candidate| (candidate.live as f64) < size as f64 * MAX_LIVE_SHARE);
        let profit = |candidate: &Candidate| (size - candidate.live) as f64 / self.cost(candidate).max(1.0);
        candidates.sort_by(|one, other| profit(one).total_cmp(&profit(other)));
        let mut waste = 0;
        let tolerated = (self.regions * size) as f64 * TOLERATED_WASTE;
        candidates.retain(|candidate| {
            waste += size - candidate.live;
            waste as f64 > tolerated
        });
        self.least_per_pause = candidates.len().div_ceil(MIXED_PAUSES);
        self.candidates = candidates;
    }

    /// Removes the old regions for a pause that also takes `young` regions, with `free` ones to copy into.
    pub fn choose(&mut self, young: usize, free: usize) -> Vec<Candidate> {
        let mut time = self.budget() - self.unavoidable() - young as f64 * self.young_region_cost();
        let mut room =
            (free as f64 - young as f64 * self.survival.get().min(1.0) - 2.0) * self.region_granules as f64;
        // When memory is short, keeping out of a full collection matters more than the goal.
        let least = if free < self.share(4.0 * RESERVE) {
            self.least_per_pause
        } else {
            self.least_per_pause.div_ceil(4)
        };
        let mut chosen = Vec::new();
        while let Some(&next) = self.candidates.last() {
            (time, room) = (time - self.cost(&next), room - next.live as f64 * 1.1);
            if room < 0.0 && !chosen.is_empty() || time < 0.0 && chosen.len() >= least {
                break;
            }
            chosen.extend(self.candidates.pop());
        }
        chosen
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refinement_that_never_pays_still_runs_now_and_then() {
        let mut policy = Policy::new(100, 1_000, &Options::default());
        let refining: Vec<_> = (1..1_000).filter(|&old_growth| policy.took_regions(1, old_growth)).collect();
        assert_eq!(refining, [401, 802]);
    }
}
