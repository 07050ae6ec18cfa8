//! Means, ratios and geometric means across invocations, each with its 95% confidence interval.

use statrs::distribution::{ContinuousCDF, StudentsT};

const CONFIDENCE: f64 = 0.95;

/// A value, and its interval unless it rests on a single run. The upper end may be infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    pub interval: Option<(f64, f64)>,
}

/// The mean of one value from each run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mean {
    pub value: f64,
    pub count: usize,
    /// Of the mean, not of the values. Zero for a single run.
    variance: f64,
}

/// The quotient of two means, or a geometric mean of such quotients.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ratio {
    pub estimate: Estimate,
    /// Of its logarithm.
    error: Error,
}

/// A variance, and the degrees of freedom that it was estimated with.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Error {
    variance: f64,
    freedom: f64,
}

impl Error {
    /// Of a sum of independent terms, by Welch and Satterthwaite.
    fn sum(terms: impl IntoIterator<Item = Self>) -> Self {
        let (mut variance, mut weights) = (0.0, 0.0);
        for term in terms.into_iter().filter(|term| term.variance > 0.0) {
            variance += term.variance;
            weights += term.variance.powi(2) / term.freedom;
        }
        Self { variance, freedom: if weights > 0.0 { variance.powi(2) / weights } else { 1.0 } }
    }

    /// How many standard errors an interval reaches to each side.
    fn reach(self) -> f64 {
        let student = StudentsT::new(0.0, 1.0, self.freedom.max(1.0)).expect("the freedom is positive");
        student.inverse_cdf(0.5 + CONFIDENCE / 2.0)
    }

    fn half_width(self) -> f64 {
        self.reach() * self.variance.sqrt()
    }
}

/// Of the means of two quantities that were measured in the same runs.
fn covariance(one: &[f64], other: &[f64]) -> f64 {
    let count = one.len() as f64;
    // Shifting by the first value keeps the variance of equal values at exactly zero.
    let deviations = |values: &[f64]| {
        let mean = values.iter().map(|value| value - values[0]).sum::<f64>() / count;
        values.iter().map(|value| value - values[0] - mean).collect::<Vec<_>>()
    };
    let products = deviations(one).into_iter().zip(deviations(other)).map(|(one, other)| one * other);
    products.sum::<f64>() / (count - 1.0).max(1.0) / count
}

impl Mean {
    /// None if there are no values.
    pub fn of(values: &[f64]) -> Option<Self> {
        let count = values.len();
        let value = values.iter().sum::<f64>() / count as f64;
        (count > 0).then(|| Self { value, count, variance: covariance(values, values) })
    }

    /// With Student's interval.
    pub fn estimate(self) -> Estimate {
        let half = (self.count > 1).then(|| self.error(1.0).half_width());
        Estimate { value: self.value, interval: half.map(|half| (self.value - half, self.value + half)) }
    }

    /// Of this mean times `factor`.
    fn error(self, factor: f64) -> Error {
        Error { variance: self.variance * factor.powi(2), freedom: self.count as f64 - 1.0 }
    }
}

impl Ratio {
    /// Of a configuration to itself.
    pub const ONE: Self = Self {
        estimate: Estimate { value: 1.0, interval: Some((1.0, 1.0)) },
        error: Error { variance: 0.0, freedom: 1.0 },
    };

    /// Of means from different runs. None unless `bottom` is positive.
    pub fn of(top: Mean, bottom: Mean) -> Option<Self> {
        let freedom = Error::sum([top.error(bottom.value), bottom.error(top.value)]).freedom;
        Self::fieller(top, bottom, 0.0, freedom)
    }

    /// Of the means of two quantities that were measured in the same runs.
    pub fn paired(top: &[f64], bottom: &[f64]) -> Option<Self> {
        Self::fieller(Mean::of(top)?, Mean::of(bottom)?, covariance(top, bottom), top.len() as f64 - 1.0)
    }

    /// The interval holds each `r` for which `top - r * bottom` cannot be told from zero. It has no upper
    /// end if `bottom` itself cannot.
    fn fieller(top: Mean, bottom: Mean, covariance: f64, freedom: f64) -> Option<Self> {
        let value = (bottom.value > 0.0).then(|| top.value / bottom.value)?;
        let [upper, lower, both] =
            [top.variance, bottom.variance, covariance].map(|it| it / bottom.value.powi(2));
        let variance = (upper - 2.0 * value * both + value.powi(2) * lower).max(0.0);
        let error = Error { variance: variance / value.powi(2), freedom };
        let interval = (top.count > 1 && bottom.count > 1).then(|| {
            if variance == 0.0 {
                return (value, value);
            }
            let squared = error.reach().powi(2);
            let (a, b, c) = (1.0 - squared * lower, value - squared * both, value.powi(2) - squared * upper);
            let sum = b + (b * b - a * c).max(0.0).sqrt();
            (if c > 0.0 { c / sum } else { 0.0 }, if a > 0.0 { sum / a } else { f64::INFINITY })
        });
        Some(Self { estimate: Estimate { value, interval }, error })
    }

    /// Of independent ratios. None if one is missing or zero: leaving it out would flatter the rest.
    pub fn geometric_mean(ratios: impl IntoIterator<Item = Option<Self>>) -> Option<Self> {
        let positive = ratios.into_iter().map(|ratio| ratio.filter(|ratio| ratio.estimate.value > 0.0));
        let ratios = positive.collect::<Option<Vec<_>>>().filter(|ratios| !ratios.is_empty())?;
        let count = ratios.len() as f64;
        let value = (ratios.iter().map(|ratio| ratio.estimate.value.ln()).sum::<f64>() / count).exp();
        let sum = Error::sum(ratios.iter().map(|ratio| ratio.error));
        let error = Error { variance: sum.variance / count.powi(2), ..sum };
        let intervals: Option<Vec<_>> = ratios.iter().map(|ratio| ratio.estimate.interval).collect();
        let interval = intervals.map(|intervals| {
            // A factor that may be as small or as large as it likes allows the same of the product.
            let factor = error.half_width().exp();
            let low = if intervals.iter().all(|it| it.0 > 0.0) { value / factor } else { 0.0 };
            (low, if intervals.iter().all(|it| it.1.is_finite()) { value * factor } else { f64::INFINITY })
        });
        Some(Self { estimate: Estimate { value, interval }, error })
    }
}

impl Estimate {
    /// Of a ratio: whether its interval leaves out 1. None without an interval.
    pub fn differs_from_one(self) -> Option<bool> {
        self.interval.map(|(low, high)| low > 1.0 || high < 1.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::RngExt;
    use proptest::test_runner::{RngAlgorithm, TestRng};
    use statrs::distribution::Normal;

    use super::*;

    fn mean(values: &[f64]) -> Mean {
        Mean::of(values).unwrap()
    }

    #[test]
    fn an_interval_is_students() {
        // The tables give t = 4.302653 for two degrees of freedom, and the standard error is 1 / sqrt(3).
        let (low, high) = mean(&[9.0, 10.0, 11.0]).estimate().interval.unwrap();
        assert!((low - 7.515862).abs() < 1e-5 && (high - 12.484138).abs() < 1e-5, "{low} {high}");
        assert_eq!(mean(&[9.0]).estimate().interval, None);
        assert_eq!(mean(&[0.1; 3]).variance, 0.0);
    }

    #[test]
    fn a_ratio_says_what_its_runs_cannot_tell() {
        let differs = |top: &[f64], bottom: &[f64]| {
            Ratio::of(mean(top), mean(bottom)).unwrap().estimate.differs_from_one()
        };
        assert_eq!(differs(&[10.0, 11.0, 12.0], &[9.5, 10.5, 11.5]), Some(false));
        assert_eq!(differs(&[20.0, 21.0, 22.0], &[9.5, 10.5, 11.5]), Some(true));
        assert_eq!(differs(&[3.0, 3.0], &[3.0, 3.0]), Some(false));
        assert_eq!(differs(&[0.0, 0.0], &[3.0, 3.1]), Some(true));
        assert_eq!(differs(&[20.0], &[9.5, 10.5]), None);
        assert_eq!(Ratio::of(mean(&[1.0, 2.0]), mean(&[0.0, 0.0])), None);
        let (low, high) =
            Ratio::of(mean(&[99.0, 101.0]), mean(&[0.0, 2.0])).unwrap().estimate.interval.unwrap();
        assert!(low > 1.0 && low < 100.0 && high == f64::INFINITY);
    }

    #[test]
    fn a_geometric_mean_leaves_nothing_out() {
        let ratio = |value: f64| Ratio::of(mean(&[value]), mean(&[1.0]));
        assert!(
            (Ratio::geometric_mean([ratio(2.0), ratio(8.0)]).unwrap().estimate.value - 4.0).abs() < 1e-12
        );
        assert_eq!(Ratio::geometric_mean([ratio(2.0), None]), None);
        assert_eq!(Ratio::geometric_mean([ratio(2.0), ratio(0.0)]), None);
    }

    #[test]
    fn intervals_hold_the_truth_19_times_in_20() {
        const TRIALS: usize = 4000;
        let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
        let mut draw = |count: usize, center: f64, deviation: f64| -> Vec<f64> {
            let normal = Normal::new(center, deviation).unwrap();
            (0..count).map(|_| normal.inverse_cdf(random.random_range(1e-12..1.0))).collect()
        };
        let mut hits = [0; 4];
        for _ in 0..TRIALS {
            let (base, cost) = (draw(5, 100.0, 8.0), draw(5, 50.0, 3.0));
            let total: Vec<f64> = base.iter().zip(&cost).map(|(base, cost)| base + cost).collect();
            let ratio = Ratio::of(mean(&draw(8, 200.0, 5.0)), mean(&base));
            let other = Ratio::of(mean(&draw(4, 80.0, 6.0)), mean(&draw(4, 10.0, 0.5)));
            let estimates = [
                (mean(&base).estimate(), 100.0),
                (ratio.unwrap().estimate, 2.0),
                (Ratio::paired(&total, &base).unwrap().estimate, 1.5),
                (Ratio::geometric_mean([ratio, other]).unwrap().estimate, 4.0),
            ];
            for (hits, (estimate, truth)) in hits.iter_mut().zip(estimates) {
                let (low, high) = estimate.interval.unwrap();
                *hits += usize::from((low..=high).contains(&truth));
            }
        }
        assert!(hits.iter().all(|&hits| (0.935..0.965).contains(&(hits as f64 / TRIALS as f64))), "{hits:?}");
    }
}
