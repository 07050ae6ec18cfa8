//! Predicting a cost or a rate from those that were seen.

/// A decaying average, and the decaying average of its error.
#[derive(Clone, Copy)]
pub struct Estimate {
    pub(crate) mean: f64,
    deviation: f64,
}

impl Estimate {
    /// One that is sure of its guess.
    pub const fn new(guess: f64) -> Self {
        Self { mean: guess, deviation: 0.0 }
    }

    /// Learns from a sample.
    pub fn add(&mut self, sample: f64) {
        self.deviation += ((sample - self.mean).abs() - self.deviation) * 0.3;
        self.mean += (sample - self.mean) * 0.3;
    }

    /// The prediction. It errs on the high side.
    pub fn get(self) -> f64 {
        self.mean + self.deviation
    }
}
