//! How much work there is, and each thread's part of it.

use gclab_runtime::options::{Kind, Options, Setting};
use gclab_runtime::plugin::{About, Refusal};

use crate::Rng;

pub(crate) const fn count(
    name: &'static str,
    help: &'static str,
    default: u64,
    min: u64,
    max: u64,
) -> Setting {
    Setting { name, help, kind: Kind::Count { default, min, max } }
}

pub(crate) const fn bytes(
    name: &'static str,
    help: &'static str,
    default: u64,
    min: u64,
    max: u64,
) -> Setting {
    Setting { name, help, kind: Kind::Bytes { default, min, max, power_of_two: false } }
}

pub(crate) const fn share(name: &'static str, help: &'static str, default: f64) -> Setting {
    Setting { name, help, kind: Kind::Fraction { default, min: 0.0, max: 1.0 } }
}

/// The settings of every workload, with its own meaning of `size` and its own defaults.
pub const fn standard_settings(size_help: &'static str, size: u64, ops: u64) -> [Setting; 4] {
    [
        count("size", size_help, size, 1, i32::MAX as u64),
        count("ops", "measured operations", ops, 1, 1 << 48),
        count("warmup", "operations before the measured ones, at the same rate", 0, 0, 1 << 48),
        count("rate", "operations a second; 0 is a closed loop", 0, 0, 1_000_000_000),
    ]
}

/// A workload's settings, with the totals divided among the threads and rounded down.
#[derive(Clone, Debug)]
pub struct Plan {
    /// How many threads run.
    pub threads: usize,
    /// Each thread's part of `size`.
    pub size: usize,
    /// All the settings, for those of the workload's own.
    pub options: Options,
    pub(crate) ops: u64,
    pub(crate) warmup: u64,
    /// Nanoseconds between one thread's operations in an open loop.
    pub(crate) interval: Option<f64>,
    seed: u64,
}

impl Plan {
    /// Refuses settings that would leave a thread nothing to do.
    pub fn new(workload: &About, options: &Options, threads: usize, seed: u64) -> Result<Self, Refusal> {
        options.check(workload.settings)?;
        let [size, ops, warmup, rate, ..] = workload.settings else {
            panic!("the settings of `{}` do not begin with the standard ones", workload.name)
        };
        let part = |setting: &Setting| match options.number(setting).checked_div(threads as u64) {
            None => Err(Refusal::new("threads", "a workload needs at least one thread")),
            Some(0) => Err(Refusal::new(
                setting.name,
                format!("{threads} threads share it, so it must be at least that"),
            )),
            Some(part) => Ok(part),
        };
        let rate = options.number(rate);
        Ok(Self {
            threads,
            size: part(size)? as usize,
            options: options.clone(),
            ops: part(ops)?,
            warmup: options.number(warmup) / threads as u64,
            interval: (rate > 0).then(|| 1e9 * threads as f64 / rate as f64),
            seed,
        })
    }

    pub(crate) fn part(&self, thread: usize) -> Part<'_> {
        Part {
            thread,
            threads: self.threads,
            size: self.size,
            rng: Rng::new(self.seed, thread),
            options: &self.options,
        }
    }
}

/// One thread's part of a [`Plan`].
pub struct Part<'a> {
    /// Its number, from zero.
    pub thread: usize,
    /// How many threads run.
    pub threads: usize,
    /// Its part of `size`.
    pub size: usize,
    /// Its random numbers.
    pub rng: Rng,
    /// All the settings.
    pub options: &'a Options,
}
