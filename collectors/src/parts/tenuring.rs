//! How long objects stay young, and how many may.

use gclab_runtime::header::Header;

use super::evacuator::Outcome;

/// Where ageing is futile, this part of the survivor space is still used, to notice when that changes.
const SAMPLE: usize = 16;

/// What young collections have shown of the survivors.
pub struct Tenuring {
    max_age: usize,
    /// Granules that the last collection left in the survivor space, by age.
    survivors: [usize; Header::MAX_AGE + 1],
    /// Survivors mostly survive again, so keeping them young only has them copied twice.
    is_futile: bool,
}

impl Tenuring {
    /// Promotes at `max_age`, until it learns better.
    pub fn new(max_age: usize) -> Self {
        Self { max_age, survivors: Default::default(), is_futile: false }
    }

    /// How many granules of a survivor space of that `size` are worth filling.
    pub fn room(&self, size: usize) -> usize {
        // A handful of survivors says little, and costs little.
        let are_many = self.survivors.iter().sum::<usize>() > size / SAMPLE / 4;
        if self.is_futile && are_many { size / SAMPLE } else { size }
    }

    /// The age from which objects are promoted: the first at which the survivors fill half their `room`.
    pub fn age(&self, room: usize) -> usize {
        let mut total = 0;
        let crowded = self.survivors.iter().position(|granules| {
            total += granules;
            total > room / 2
        });
        crowded.map_or(self.max_age, |age| age.min(self.max_age))
    }

    /// Learns from a collection of so many `young` granules.
    pub fn learn(&mut self, outcome: &Outcome, young: usize) {
        let earlier: usize = std::mem::replace(&mut self.survivors, outcome.survived).iter().sum();
        // One that comes early, as an initial mark does, has left the survivors no time to die.
        if 2 * young > 3 * earlier {
            self.is_futile = 3 * outcome.survived_again > 2 * earlier;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: usize = 1600;

    fn learn(tenuring: &mut Tenuring, new_survivors: usize, survived_again: usize) -> (usize, usize) {
        let mut outcome = Outcome { survived_again, ..Outcome::default() };
        outcome.survived[1] = new_survivors;
        tenuring.learn(&outcome, 8 * SIZE);
        (tenuring.age(tenuring.room(SIZE)), tenuring.room(SIZE))
    }

    #[test]
    fn crowded_survivors_are_promoted_early() {
        assert_eq!(learn(&mut Tenuring::new(6), SIZE / 2, 0), (6, SIZE));
        assert_eq!(learn(&mut Tenuring::new(6), SIZE / 2 + 1, 0), (1, SIZE));
    }

    #[test]
    fn only_a_sample_stays_young_while_survivors_do_not_die() {
        let mut tenuring = Tenuring::new(6);
        learn(&mut tenuring, 500, 0);
        assert_eq!(learn(&mut tenuring, 500, 450), (1, 100));
        assert_eq!(learn(&mut tenuring, 100, 450), (1, 100));
        assert_eq!(learn(&mut tenuring, 100, 30), (6, SIZE));
    }

    #[test]
    fn an_early_collection_says_nothing_of_that() {
        let mut tenuring = Tenuring::new(6);
        learn(&mut tenuring, 500, 0);
        tenuring.learn(&Outcome { survived_again: 500, ..Outcome::default() }, 600);
        assert_eq!(tenuring.room(SIZE), SIZE);
    }
}
