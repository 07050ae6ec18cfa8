//! Axes: their range, their ticks, and where a value lies on them.

use crate::metric::Unit;
use crate::presentation::Scale;
use crate::text::trimmed;

const TIMES: [(f64, &str); 4] = [(1.0, "ns"), (1e3, "µs"), (1e6, "ms"), (1e9, "s")];
const SIZES: [(f64, &str); 4] = [(1.0, "B"), (1024.0, "KiB"), (1_048_576.0, "MiB"), (1_073_741_824.0, "GiB")];
const COUNTS: [(f64, &str); 4] = [(1.0, ""), (1e3, "k"), (1e6, "M"), (1e9, "G")];

#[derive(Clone, Debug)]
pub struct Axis {
    pub label: String,
    pub scale: Scale,
    pub low: f64,
    pub high: f64,
    pub ticks: Vec<(f64, String)>,
    /// Whether the ticks are choices, which have no order and must all be named.
    pub is_choice: bool,
    /// A value that gets a line across the plot.
    pub reference: Option<f64>,
}

/// The largest unit that is no more than `value`.
fn unit_for(units: [(f64, &'static str); 4], value: f64) -> (f64, &'static str) {
    units.into_iter().rfind(|&(size, _)| size <= value * 1.0001).unwrap_or(units[0])
}

/// The divisor and the name of the unit in which to show values up to `high`.
pub fn unit_of(unit: Unit, high: f64) -> (f64, &'static str) {
    match unit {
        Unit::Nanoseconds => unit_for(TIMES, high),
        Unit::Bytes => unit_for(SIZES, high),
        Unit::Plain | Unit::Factor => (1.0, ""),
    }
}

fn with_unit(label: &str, unit: &str) -> String {
    if unit.is_empty() { label.to_owned() } else { format!("{label} ({unit})") }
}

fn short(value: f64) -> String {
    let (size, prefix) = unit_for(COUNTS, value);
    match value {
        _ if value > 0.0 && value < 0.001 => format!("{:e}", value as f32),
        ..1e4 => trimmed(value),
        _ => format!("{}{prefix}", trimmed(value / size)),
    }
}

fn bounds(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    let finite = values.into_iter().filter(|value| value.is_finite()).map(|value| (value, value));
    finite.reduce(|(low, high), (value, _)| (low.min(value), high.max(value)))
}

impl Axis {
    fn new(label: String, scale: Scale, (low, high): (f64, f64), ticks: Vec<(f64, String)>) -> Self {
        Self { label, scale, low, high, ticks, is_choice: false, reference: None }
    }

    /// From a round value to a round value. Include 0 among `values` for an axis that starts there.
    pub fn linear(label: &str, unit: Unit, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = bounds(values).unwrap_or((0.0, 1.0));
        let (low, high) =
            if high - low > high * 1e-6 { (low, high) } else { (0.0, if high > 0.0 { high } else { 1.0 }) };
        let (size, name) = unit_of(unit, high);
        let rough = (high - low) / size / 6.0;
        let decade = 10_f64.powf(rough.log10().floor());
        let step = [1.0, 2.0, 5.0]
            .map(|it| it * decade)
            .into_iter()
            .find(|&step| step >= rough)
            .unwrap_or(10.0 * decade);
        let (first, last) =
            ((low / size / step + 1e-9).floor() as i64, (high / size / step - 1e-9).ceil() as i64);
        let ticks =
            (first..=last).map(|index| (index as f64 * step * size, short(index as f64 * step))).collect();
        Self::new(
            with_unit(label, name),
            Scale::Linear,
            (first as f64 * step * size, last as f64 * step * size),
            ticks,
        )
    }

    /// From a tick to a tick: each decade, and over a short range also 2 and 5.
    pub fn log(label: &str, unit: Unit, values: impl IntoIterator<Item = f64>) -> Self {
        let (low, high) = bounds(values.into_iter().filter(|&value| value > 0.0)).unwrap_or((1.0, 10.0));
        let (size, name) = if unit == Unit::Bytes { unit_of(unit, high) } else { (1.0, "") };
        let steps: &[f64] = if high / low < 50.0 { &[1.0, 2.0, 5.0] } else { &[1.0] };
        let decades = (low / size).log10().floor() as i32 - 1..=(high / size).log10().floor() as i32 + 1;
        let marks: Vec<f64> =
            decades.flat_map(|power| steps.iter().map(move |step| step * 10_f64.powi(power))).collect();
        let first = marks.partition_point(|&mark| mark * size <= low * 1.0001) - 1;
        let last = marks.partition_point(|&mark| mark * size < high * 0.9999).max(first + 1);
        let tick = |&mark: &f64| match unit_for(TIMES, mark) {
            (size, name) if unit == Unit::Nanoseconds => (mark, format!("{} {name}", trimmed(mark / size))),
            _ => (mark * size, short(mark)),
        };
        let ticks = marks[first..=last].iter().map(tick).collect();
        Self::new(with_unit(label, name), Scale::Log, (marks[first] * size, marks[last] * size), ticks)
    }

    /// Percentiles, placed by their number of nines.
    pub fn nines(highest: f64) -> Self {
        let tick = |nines: i32| (f64::from(nines), trimmed(100.0 - 10_f64.powi(2 - nines)));
        Self::new(
            "percentile".to_owned(),
            Scale::Linear,
            (0.0, highest),
            (0..=highest as i32).map(tick).collect(),
        )
    }

    /// With a tick at each of these values, which are in order. It is logarithmic if that spreads them more evenly.
    pub fn swept(label: &str, mut ticks: Vec<(f64, String)>) -> Self {
        for (value, text) in
            ticks.iter_mut().filter(|(value, text)| *text == value.to_string() && text.ends_with("000"))
        {
            *text = short(*value);
        }
        let smallest_step = |place: fn(f64) -> f64| {
            let steps = ticks.array_windows().map(|[low, high]| place(high.0) - place(low.0));
            steps.clone().fold(f64::INFINITY, f64::min) / steps.sum::<f64>()
        };
        let (low, high) = bounds(ticks.iter().map(|tick| tick.0)).unwrap_or((0.0, 1.0));
        if low > 0.0 && smallest_step(f64::ln) > 1.2 * smallest_step(|value| value) {
            let margin = (high / low).powf(0.06);
            return Self::new(label.to_owned(), Scale::Log, (low / margin, high * margin), ticks);
        }
        let margin = if high > low { (high - low) * 0.06 } else { 1.0 };
        Self::new(label.to_owned(), Scale::Linear, (low - margin, high + margin), ticks)
    }

    /// With the choices at 0, 1, 2 and so on.
    pub fn choices(label: &str, names: Vec<String>) -> Self {
        let range = (-0.5, names.len().max(1) as f64 - 0.5);
        let ticks = (0..).map(f64::from).zip(names).collect();
        Self { is_choice: true, ..Self::new(label.to_owned(), Scale::Linear, range, ticks) }
    }

    /// The same, but ending here.
    pub fn up_to(mut self, high: f64) -> Self {
        self.ticks.retain(|tick| tick.0 <= high);
        Self { high, ..self }
    }

    pub fn with_reference(self, reference: Option<f64>) -> Self {
        Self { reference, ..self }
    }

    /// From 0 to 1. A value beyond the range lies at its end.
    pub fn share(&self, value: f64) -> f64 {
        let value = value.clamp(self.low, self.high);
        match self.scale {
            Scale::Linear => (value - self.low) / (self.high - self.low),
            Scale::Log => (value / self.low).ln() / (self.high / self.low).ln(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn an_axis_holds_its_values_and_its_ticks_differ(
            values in prop::collection::vec(prop_oneof![Just(0.0), Just(1.0), (-8.0..15.0).prop_map(|it| 10_f64.powf(it))], 0..4),
            unit in prop_oneof![Just(Unit::Plain), Just(Unit::Bytes), Just(Unit::Nanoseconds)],
        ) {
            for axis in [Axis::linear("", unit, values.clone()), Axis::log("", unit, values.clone())] {
                prop_assert!(axis.low < axis.high && (2..30).contains(&axis.ticks.len()), "{axis:?}");
                prop_assert!(axis.ticks.array_windows().all(|[low, high]| low.1 != high.1), "{axis:?}");
                let range = axis.low * 0.999..=axis.high * 1.001;
                prop_assert!(values.iter().all(|value| *value == 0.0 || range.contains(value)), "{axis:?}");
            }
        }
    }
}
