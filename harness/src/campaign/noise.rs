//! The idle control: threads that only read the clock see what the host takes from a run.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use gclab_report::folder::{Folder, Manifest};
use gclab_report::record::{Noise, Tally};

use super::cores::Cores;
use crate::metrics::nanoseconds;

const LENGTH: Duration = Duration::from_millis(100);
/// Leaves out the start of the threads, and the end of the last run.
const SETTLING: Duration = Duration::from_millis(10);
/// These two keep the controls to a small part of a campaign, however short or long its runs.
const RUNS_BETWEEN: u32 = 10;
const TIME_BETWEEN: Duration = Duration::from_secs(2);

/// Decides when to watch.
pub struct Control {
    threads: usize,
    /// When the last control ended, and how many runs have begun since.
    last: Option<(Instant, u32)>,
}

impl Control {
    /// It watches with as many threads as the mutators keep busy.
    pub fn new(manifest: &Manifest) -> Self {
        let mutators = manifest.configurations.iter().map(|settings| settings.threads).max();
        Self { threads: mutators.unwrap_or(1).min(manifest.host.cores), last: None }
    }

    pub fn before_a_run(&mut self, folder: &Folder) -> Result<()> {
        let (ended, runs) = match self.last {
            Some((ended, runs)) if runs < RUNS_BETWEEN || ended.elapsed() < TIME_BETWEEN => (ended, runs),
            _ => folder.append_noise(&watch(self.threads)).map(|()| (Instant::now(), 0))?,
        };
        self.last = Some((ended, runs + 1));
        Ok(())
    }

    pub fn after_the_last_run(&self, folder: &Folder) -> Result<()> {
        match self.last {
            Some((ended, _)) if ended.elapsed() >= TIME_BETWEEN => folder.append_noise(&watch(self.threads)),
            _ => Ok(()),
        }
    }
}

fn watch(threads: usize) -> Noise {
    let mut noise = Noise { host: crate::host::name(), started: super::now(), ..Noise::default() };
    let (cores, begun) = (Cores::default(), AtomicUsize::new(0));
    let watcher = || {
        cores.take_one();
        // Without sleeping, since a thread that wakes is placed anew.
        begun.fetch_add(1, Relaxed);
        while begun.load(Relaxed) < threads {
            thread::yield_now();
        }
        gaps(Instant::now)
    };
    thread::scope(|scope| {
        let watchers: Vec<_> = (0..threads).map(|_| scope.spawn(watcher)).collect();
        for (watched, gaps) in watchers.into_iter().map(|watcher| watcher.join().expect("it only counts")) {
            noise.watched_ns += nanoseconds(watched);
            noise.gaps.count += gaps.count;
            noise.gaps.total_ns += gaps.total_ns;
            noise.gaps.max_ns = noise.gaps.max_ns.max(gaps.max_ns);
        }
    });
    noise
}

/// How long it watched, and the gaps between its readings of the clock.
fn gaps(mut clock: impl FnMut() -> Instant) -> (Duration, Tally) {
    let mut start = clock();
    let settled = start + SETTLING;
    while start < settled {
        start = clock();
    }
    let (mut last, mut gaps) = (start, Tally::default());
    while last - start < LENGTH {
        let now = clock();
        let gap = nanoseconds(now - last);
        if gap >= Noise::GAP_NS {
            gaps.add(gap);
        }
        last = now;
    }
    (last - start, gaps)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_thread_watches_even_without_a_core_of_its_own() {
        let threads = thread::available_parallelism().unwrap().get() + 1;
        let Noise { watched_ns, gaps, .. } = watch(threads);
        assert!(watched_ns >= threads as u64 * nanoseconds(LENGTH) && gaps.total_ns <= watched_ns);
    }

    #[test]
    fn only_long_gaps_after_settling_count() {
        let (origin, mut micros) = (Instant::now(), 0);
        let clock = || {
            micros += match micros {
                1_000 | 20_000 => 3_000,
                30_000 => 90,
                40_000 => 100,
                _ => 10,
            };
            origin + Duration::from_micros(micros)
        };
        assert_eq!(gaps(clock), (LENGTH, Tally { count: 2, total_ns: 3_100_000, max_ns: 3_000_000 }));
    }
}
