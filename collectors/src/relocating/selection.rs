//! Which regions are worth emptying: those that make the cycle free more for each unit of its work.

use gclab_runtime::options::{Kind, Setting};

/// The setting that replaces the rule.
pub const MAX_LIVE: Setting = Setting {
    name: "max_live",
    help: "empty every region that is at most this full of live objects; 0 weighs gain against cost",
    kind: Kind::Fraction { default: 0.0, min: 0.0, max: 1.0 },
};

/// Above this share the ends of buffers would waste what there is to gain.
const FULLEST: f64 = 0.9;

/// What a collector's work costs, where marking a granule of small objects costs 1.
#[derive(Clone, Copy)]
pub struct Costs {
    /// For each granule that is copied.
    pub copying: f64,
    /// For each unit of marking, if anything at all is copied.
    pub updating: f64,
}

/// What a marking found, in granules.
#[derive(Default)]
pub struct Survey {
    /// The live part of each region that could be emptied, and its number.
    pub candidates: Vec<(usize, usize)>,
    /// What the marking cost.
    marked: usize,
    /// In regions with nothing live.
    pub freed: usize,
}

impl Survey {
    /// Marking costs by the object, so a large one counts for little more than a small one.
    pub fn add_marked(&mut self, objects: usize, granules: usize) {
        const SMALL_OBJECT: usize = 4;
        self.marked += objects * SMALL_OBJECT + granules / 32;
    }

    /// Removes and returns the chosen candidates, the emptiest first. No more than `room` is live in them.
    pub fn choose(&mut self, region: usize, costs: Costs, max_live: f64, room: usize) -> Vec<(usize, usize)> {
        self.candidates.sort_unstable();
        let fullest = region as f64 * if max_live == 0.0 { FULLEST } else { max_live };
        let (marked, mut gain, mut copied) = (self.marked as f64, self.freed, 0);
        let (mut count, mut best) = (0, gain as f64 / marked);
        for (index, &(live, _)) in self.candidates.iter().enumerate() {
            (gain, copied) = (gain + region - live, copied + live);
            if live as f64 > fullest || copied > room {
                break;
            }
            let yielded = gain as f64 / (marked * (1.0 + costs.updating) + copied as f64 * costs.copying);
            if yielded > best || max_live > 0.0 {
                (count, best) = (index + 1, yielded);
            }
        }
        self.candidates.drain(..count).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(live: &[usize], freed: usize, updating: f64, max_live: f64, room: usize) -> Vec<usize> {
        let candidates = live.iter().copied().zip(0..).collect();
        let mut survey = Survey { candidates, marked: live.iter().sum(), freed };
        let chosen = survey.choose(100, Costs { copying: 1.0, updating }, max_live, room);
        chosen.into_iter().map(|(_, region)| region).collect()
    }

    #[test]
    fn fuller_regions_are_taken_when_there_is_less_else_to_gain() {
        assert_eq!(chosen(&[60, 5, 100, 95], 1_000, 0.0, 0.0, 1_000), [1]);
        assert_eq!(chosen(&[60, 5, 100, 95], 0, 0.0, 0.0, 1_000), [1, 0]);
    }

    #[test]
    fn a_pass_of_updates_is_spared_when_most_garbage_lies_in_empty_regions() {
        assert_eq!(chosen(&[60, 5, 100, 95], 1_000, 0.5, 0.0, 1_000), []);
    }

    #[test]
    fn a_fixed_limit_and_the_room_are_kept() {
        assert_eq!(chosen(&[60, 5, 100, 95], 1_000, 0.5, 1.0, 1_000), [1, 0, 3, 2]);
        assert_eq!(chosen(&[60, 5, 100, 95], 1_000, 0.5, 1.0, 65), [1, 0]);
    }
}
