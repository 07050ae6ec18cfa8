//! HdrHistogram's two text formats: the interval log (`.hlog`) and the percentile table (`.hgrm`).

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use hdrhistogram::Histogram;
use hdrhistogram::serialization::interval_log::{
    IntervalLogIterator, IntervalLogWriterBuilder, LogEntry, Tag,
};
use hdrhistogram::serialization::{Deserializer, V2DeflateSerializer};

/// HdrHistogram's tools assume that values are nanoseconds and show them as milliseconds.
const NS_PER_MS: f64 = 1e6;
const TICKS_PER_HALF_DISTANCE: f64 = 5.0;
/// How an interval log begins.
pub const HEADER: &str = r#"#[Histogram log format version 1.3]
"StartTimestamp","Interval_Length","Interval_Max","Interval_Compressed_Histogram"
"#;

/// One line of an interval log.
pub struct Interval {
    pub tag: Option<&'static str>,
    pub start: Duration,
    pub length: Duration,
    pub histogram: Histogram<u64>,
}

/// An interval log.
pub fn log(intervals: impl IntoIterator<Item = Interval>) -> Result<Vec<u8>> {
    Ok([HEADER.as_bytes(), &lines(intervals)?].concat())
}

/// The lines of an interval log that follow its [`HEADER`].
pub fn lines(intervals: impl IntoIterator<Item = Interval>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut serializer = V2DeflateSerializer::new();
    let mut writer = IntervalLogWriterBuilder::new()
        .with_max_value_divisor(NS_PER_MS)
        .begin_log_with(&mut bytes, &mut serializer)?;
    for Interval { tag, start, length, histogram } in intervals {
        writer.write_histogram(&histogram, start, length, tag.and_then(Tag::new))?;
    }
    Ok(bytes)
}

/// The histogram that has this tag in an interval log.
pub fn tagged(log: &[u8], tag: &str) -> Result<Histogram<u64>> {
    for entry in IntervalLogIterator::new(log) {
        let entry = entry.map_err(|error| anyhow!("the log is damaged: {error:?}"))?;
        if let LogEntry::Interval(interval) = entry
            && interval.tag() == Tag::new(tag)
        {
            let bytes = BASE64_STANDARD.decode(interval.encoded_histogram())?;
            return Ok(Deserializer::new().deserialize(&mut bytes.as_slice())?);
        }
    }
    bail!("no histogram is tagged `{tag}`")
}

/// The table of Java's `outputPercentileDistribution`, in milliseconds. Values have six decimals where
/// Java prints three, which would round most operations to zero.
pub fn percentiles(histogram: &Histogram<u64>) -> String {
    let mut table =
        format!("{:>12} {:>14} {:>10} {:>14}\n\n", "Value", "Percentile", "TotalCount", "1/(1-Percentile)");
    // The crate's own `iter_quantiles` sums fractions, whose rounding puts some rows a bucket above Java's.
    let (mut count, mut percentile) = (0, 0.0);
    for step in histogram.iter_recorded() {
        count += step.count_at_value();
        let value = step.value_iterated_to() as f64 / NS_PER_MS;
        while 100.0 * count as f64 / histogram.len() as f64 >= percentile {
            let (quantile, inverse) = (percentile / 100.0, 100.0 / (100.0 - percentile));
            table += &format!("{value:12.6} {quantile:2.12} {count:10} {inverse:14.2}\n");
            if count == histogram.len() {
                table += &format!("{value:12.6} {:2.12} {count:10}\n", 1.0);
                break;
            }
            percentile += 100.0 / (TICKS_PER_HALF_DISTANCE * (inverse.log2().floor() + 1.0).exp2());
        }
    }
    table + &footer(histogram)
}

fn footer(histogram: &Histogram<u64>) -> String {
    let [mean, deviation, max] =
        [histogram.mean(), histogram.stdev(), histogram.max() as f64].map(|ns| ns / NS_PER_MS);
    let (count, buckets) = (histogram.len(), histogram.buckets());
    let sub_buckets = (2 * 10_u32.pow(histogram.sigfig().into())).next_power_of_two();
    format!(
        "#[Mean    = {mean:12.6}, StdDeviation   = {deviation:12.6}]\n\
         #[Max     = {max:12.6}, Total count    = {count:12}]\n\
         #[Buckets = {buckets:12}, SubBuckets     = {sub_buckets:12}]\n"
    )
}
