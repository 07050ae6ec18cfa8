//! Whole numbers of actions at a fractional rate.

/// What is owed. Unlike a random choice it meets its rate in every short stretch, and its branches
/// can be predicted.
#[derive(Default)]
pub struct Quota(f64);

impl Quota {
    /// Overspending is made up for only this far, so that one phase does not starve the next.
    const MAX_DEBT: f64 = 64.0;

    /// How many are due, after `rate` more.
    pub fn take(&mut self, rate: f64) -> usize {
        self.take_at_most(rate, usize::MAX)
    }

    /// Like [`Quota::take`], leaving what is over `limit` for later.
    pub fn take_at_most(&mut self, rate: f64, limit: usize) -> usize {
        self.0 += rate;
        let due = (self.0 as usize).min(limit);
        self.0 -= due as f64;
        due
    }

    /// Counts some that were done whether or not they were due.
    pub fn spend(&mut self, count: usize) -> &mut Self {
        self.0 = (self.0 - count as f64).max(-Self::MAX_DEBT - count as f64);
        self
    }
}
