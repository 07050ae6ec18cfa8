//! How full a space may get before a concurrent cycle starts.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use gclab_runtime::options::{Kind, Options, Setting};

/// The setting that fixes the threshold.
pub const START_OCCUPANCY: Setting = Setting {
    name: "start_occupancy",
    help: "how full the space is when a cycle starts; 0 adapts to what cycles are seen to need",
    kind: Kind::Fraction { default: 0.0, min: 0.0, max: 1.0 },
};

/// How much of a space of `capacity` is free when a cycle starts, if the experiment has said so.
pub fn fixed_headroom(capacity: usize, options: &Options) -> Option<usize> {
    let occupancy = options.fraction(&START_OCCUPANCY);
    (occupancy > 0.0).then_some((capacity as f64 * (1.0 - occupancy)) as usize)
}

/// A threshold of free memory. It is outside the model, since any value of it is safe.
pub struct Trigger {
    capacity: usize,
    is_adaptive: bool,
    headroom: AtomicUsize,
    was_late: AtomicBool,
}

impl Trigger {
    /// For a space of `capacity` granules. The first adaptive cycle starts when it is half full.
    pub fn new(capacity: usize, options: &Options) -> Self {
        let fixed = fixed_headroom(capacity, options);
        let headroom = fixed.unwrap_or(capacity / 2).into();
        Self { capacity, is_adaptive: fixed.is_none(), headroom, was_late: false.into() }
    }

    /// Whether to start, with `free` granules left. An adaptive threshold also keeps `reserve` in hand.
    pub fn is_due(&self, free: usize, reserve: usize) -> bool {
        free <= self.headroom.load(Relaxed) + if self.is_adaptive { reserve } else { 0 }
    }

    /// Learns from a cycle during which `consumed` granules were allocated. The headroom rises at once
    /// and falls slowly, because being late costs far more than being early.
    pub fn learn(&self, consumed: usize) {
        let wanted = 2 * consumed + self.capacity / 16;
        self.adapt(|headroom| wanted.max(headroom - headroom.saturating_sub(wanted) / 4));
    }

    /// A cycle begins.
    pub fn arm(&self) {
        self.was_late.store(false, Relaxed);
    }

    /// Learns from a cycle that came too late, once however many threads say so.
    pub fn note_late(&self) {
        if !self.was_late.swap(true, Relaxed) {
            self.adapt(|headroom| headroom + self.capacity / 8);
        }
    }

    fn adapt(&self, change: impl FnOnce(usize) -> usize) {
        if self.is_adaptive {
            self.headroom.store(change(self.headroom.load(Relaxed)).min(self.capacity), Relaxed);
        }
    }
}
