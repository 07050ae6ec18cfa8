//! A table's values, and how they are written.

use crate::metric::{Reading, Unit};
use crate::statistics::Estimate;
use crate::text::decimals;

pub const MISSING: &str = "–";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Column {
    /// For people, without the unit.
    pub title: String,
    /// For programs, with the unit.
    pub name: String,
    pub form: Form,
    /// Of the values as they are shown.
    pub unit: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// One number.
    Number,
    /// `12.3 ± 0.4`.
    Mean,
    /// `1.23 [1.20, 1.27]`.
    Ratio,
}

impl Column {
    /// Times are shown in milliseconds and sizes in MiB.
    pub fn new(title: &str, form: Form, unit: Unit) -> Self {
        let unit = match unit {
            Unit::Nanoseconds => "ms",
            Unit::Bytes => "MiB",
            Unit::Plain | Unit::Factor => "",
        };
        let name = format!("{title} {unit}").trim_end().to_lowercase().replace(' ', "_").replace('.', "");
        Self { title: title.to_owned(), name, form, unit }
    }

    /// What a value is divided by.
    pub fn divisor(&self) -> f64 {
        match self.unit {
            "ms" => 1e6,
            "MiB" => f64::from(1 << 20),
            _ => 1.0,
        }
    }

    pub fn heading(&self) -> String {
        if self.unit.is_empty() { self.title.clone() } else { format!("{} ({})", self.title, self.unit) }
    }

    pub fn show(&self, cell: &Option<Reading>) -> String {
        cell.as_ref().map_or(MISSING.to_owned(), |Reading { estimate, marks }| {
            let text = if self.form == Form::Ratio {
                bracketed(*estimate)
            } else {
                plus_minus(*estimate, self.divisor())
            };
            text + marks
        })
    }
}

/// A mean and half its interval. That is rounded up, so that it never claims more than is known.
pub fn plus_minus(estimate: Estimate, divisor: f64) -> String {
    let value = estimate.value / divisor;
    let half = estimate.interval.map(|(low, high)| (high - low) / 2.0 / divisor);
    let places = if value.fract() == 0.0 && divisor == 1.0 && half.is_none_or(|half| half == 0.0) {
        0
    } else {
        decimals(value).min(if divisor == 1e6 { 6 } else { 12 })
    };
    let scale = 10_f64.powi(places as i32);
    match half {
        Some(half) if half > 0.0 || value != 0.0 => {
            format!("{value:.places$} ± {:.places$}", (half * scale).ceil() / scale)
        }
        _ => format!("{value:.places$}"),
    }
}

/// A ratio and its interval, which is rounded outwards. An exact ratio has none.
pub fn bracketed(Estimate { value, interval }: Estimate) -> String {
    let places = match value {
        0.1..10.0 if interval.is_none_or(|(low, high)| high - low < 0.2) => 3,
        0.1..10.0 => 2,
        _ => decimals(value),
    };
    let scale = 10_f64.powi(places as i32);
    match interval {
        Some((low, high)) if low < high => {
            let high = if high.is_finite() {
                format!("{:.places$}", (high * scale).ceil() / scale)
            } else {
                "∞".to_owned()
            };
            format!("{value:.places$} [{:.places$}, {high}]", (low * scale).floor() / scale)
        }
        Some(_) if value == 1.0 => "1".to_owned(),
        _ => format!("{value:.places$}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_narrows_an_interval() {
        let estimate = |value, low, high| Estimate { value, interval: Some((low, high)) };
        assert_eq!(plus_minus(estimate(123.4e6, 123.3e6, 123.5e6), 1e6), "123 ± 1");
        assert_eq!(plus_minus(estimate(4.0, 4.0, 4.0), 1.0), "4 ± 0");
        assert_eq!(bracketed(estimate(1.0123, 0.99996, 1.0241)), "1.012 [0.999, 1.025]");
        assert_eq!(bracketed(estimate(25.0, 3.27, f64::INFINITY)), "25.0 [3.2, ∞]");
    }
}
