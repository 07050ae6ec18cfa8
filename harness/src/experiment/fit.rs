//! Whether a configuration can run on a host, and with which width of references.

use gclab_report::folder::Host;
use gclab_report::record::{Scalar, Settings};
use gclab_report::text::bytes;
use gclab_runtime::plugin::Refusal;

use super::common::{HEAP, RATE};
use crate::lab::Lab;
use crate::settings::configuration;

/// A heap that is yet to be calibrated passes if one of these would.
const LIKELY_HEAPS: [u64; 3] = [256 << 20, 8 << 30, 16 << 20];

/// Makes the references wide if only wide ones work.
pub fn widen(lab: &dyn Lab, settings: &mut Settings) {
    if accepts(lab, settings).is_err() {
        let wide = Settings { references: "wide".to_owned(), ..settings.clone() };
        if accepts(lab, &wide).is_ok() {
            *settings = wide;
        }
    }
}

pub fn check(lab: &dyn Lab, host: &Host, settings: &Settings) -> Result<(), Refusal> {
    fits_in_memory(settings, host)?;
    accepts(lab, settings)?;
    ends_in_time(settings)
}

fn accepts(lab: &dyn Lab, settings: &Settings) -> Result<(), Refusal> {
    let mut configuration = configuration(settings);
    if settings.heap_bytes > 0 {
        return lab.check(&configuration);
    }
    let mut with_heap = |heap_bytes| {
        configuration.heap_bytes = heap_bytes;
        lab.check(&configuration)
    };
    let [usual, others @ ..] = LIKELY_HEAPS;
    let verdict = with_heap(usual);
    if verdict.is_err() && others.into_iter().any(|heap| with_heap(heap).is_ok()) { Ok(()) } else { verdict }
}

fn fits_in_memory(settings: &Settings, host: &Host) -> Result<(), Refusal> {
    if settings.heap_bytes <= host.memory_bytes {
        return Ok(());
    }
    let (heap, memory) = (bytes(settings.heap_bytes), host.memory_bytes >> 20);
    Err(Refusal::new(HEAP.name, format!("{heap} is more than this machine's memory of {memory}MiB")))
}

fn ends_in_time(settings: &Settings) -> Result<(), Refusal> {
    let Some(rate) = settings.rate() else { return Ok(()) };
    let number = |key| match settings.workload_options.get(key) {
        Some(&Scalar::Number(number)) => number,
        _ => 0,
    };
    let ops = number("warmup").saturating_add(number("ops"));
    let (needed, allowed) = (ops as f64 / rate as f64, settings.timeout_ns as f64 / 1e9);
    if needed <= allowed {
        return Ok(());
    }
    let reason =
        format!("{ops} operations at {rate} a second take {needed:.1}s, but `timeout` is {allowed}s");
    Err(Refusal::new(RATE, reason))
}
