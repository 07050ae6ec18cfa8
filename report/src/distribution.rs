//! The samples of a histogram, their percentiles, and where their tail gets too thin to trust.

use hdrhistogram::Histogram;

use crate::record::Settings;
use crate::trace::Histograms;

/// Fewer samples or collections than this are too few to rest a figure on.
pub const ENOUGH: u64 = 10;
/// How finely [`Samples::outline`] follows a distribution.
pub const STEPS_PER_NINE: f64 = 20.0;

/// The things that have a histogram.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Distribution {
    Latency,
    Pause,
    Stall,
}

impl Distribution {
    pub const ALL: [Self; 3] = [Self::Latency, Self::Pause, Self::Stall];

    /// A closed loop hides the requests that a pause would have delayed, so it measures no latency.
    pub fn name(self, settings: &Settings) -> &'static str {
        match self {
            Self::Latency if settings.rate().is_some() => "latency",
            Self::Latency => "service time",
            Self::Pause => "pause",
            Self::Stall => "stall",
        }
    }

    pub fn of(self, histograms: &Histograms) -> &Histogram<u64> {
        match self {
            Self::Latency => &histograms.latency,
            Self::Pause => &histograms.pause,
            Self::Stall => &histograms.stall,
        }
    }
}

/// A histogram without its empty buckets.
#[derive(Clone, Debug, Default)]
pub struct Samples(Vec<Step>);

/// A bucket that has samples.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// Its top, in nanoseconds.
    pub value: u64,
    pub count: u64,
    /// How many samples are in higher buckets.
    pub above: u64,
}

impl Samples {
    pub fn new(histogram: &Histogram<u64>) -> Self {
        let mut above = histogram.len();
        let step = |bucket: hdrhistogram::iterators::IterationValue<u64>| {
            above -= bucket.count_at_value();
            Step { value: bucket.value_iterated_to(), count: bucket.count_at_value(), above }
        };
        Self(histogram.iter_recorded().map(step).collect())
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    pub fn count(&self) -> u64 {
        self.0.first().map_or(0, |step| step.count + step.above)
    }

    /// The smallest value that this share of the samples does not exceed.
    pub fn at(&self, quantile: f64) -> Option<u64> {
        let above = self.count().saturating_sub((quantile * self.count() as f64).ceil() as u64);
        self.0.get(self.0.partition_point(|step| step.above > above)).map(|step| step.value)
    }

    /// The values at even steps along a percentile plot, up to the largest sample.
    pub fn outline(&self) -> Vec<u64> {
        let steps = ((self.count() as f64).log10() * STEPS_PER_NINE).ceil() as usize + 1;
        (0..=steps).filter_map(|step| self.at(1.0 - 10_f64.powf(-(step as f64) / STEPS_PER_NINE))).collect()
    }

    /// The highest quantile that has [`ENOUGH`] samples above it.
    pub fn supported_by_samples(&self) -> f64 {
        (1.0 - ENOUGH as f64 / self.count() as f64).max(0.0)
    }

    /// The quantile of these latencies above which fewer than [`ENOUGH`] interruptions account for half of
    /// the samples. One interruption delays an operation of each thread, and in an open loop all that were
    /// due meanwhile, so those samples are not independent.
    pub fn supported_by(&self, interruptions: [&Self; 2], settings: &Settings) -> f64 {
        let few = ENOUGH as usize - 1;
        let longest_of = |samples: &Self| -> Vec<u64> {
            let steps = samples.0.iter().rev();
            steps.flat_map(|step| std::iter::repeat_n(step.value, step.count as usize)).take(few).collect()
        };
        let mut longest = interruptions.map(longest_of).concat();
        longest.sort_unstable_by(|one, other| other.cmp(one));
        longest.truncate(few);
        let per_ns = settings.rate().unwrap_or(0) as f64 / 1e9;
        let delayed = |ns: u64| -> f64 {
            let margins = longest.iter().filter_map(|length| length.checked_sub(ns));
            margins.map(|margin| (margin as f64 * per_ns).max(settings.threads as f64)).sum()
        };
        let first = self.0.iter().find(|step| 2.0 * delayed(step.value) >= (step.above + step.count) as f64);
        first.map_or(1.0, |step| 1.0 - (step.above + step.count) as f64 / self.count() as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Scalar;
    use crate::trace::empty_histogram;

    fn samples(values: impl IntoIterator<Item = (u64, u64)>) -> Samples {
        let mut histogram = empty_histogram();
        values.into_iter().for_each(|(ns, count)| histogram.record_n(ns, count).unwrap());
        Samples::new(&histogram)
    }

    #[test]
    fn a_tail_of_many_samples_from_few_pauses_is_thin() {
        // An operation a microsecond, so a pause of a millisecond delays a thousand.
        let workload_options = [("rate".to_owned(), Scalar::Number(1_000_000))].into();
        let settings = Settings { workload_options, threads: 1, ..Settings::default() };
        let supported = |pauses: u64| {
            let delayed = (1..=1000).map(|micros| (micros * 1000, pauses));
            let latency = samples(delayed.chain([(100, 10_000_000)]));
            assert!(latency.supported_by_samples() > 0.99999);
            latency.supported_by([&samples([(1_000_000, pauses)]), &Samples::default()], &settings)
        };
        assert!((0.9996..0.9998).contains(&supported(3)), "{}", supported(3));
        assert!(supported(100) > 0.9999);
    }
}
