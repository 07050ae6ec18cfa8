//! Collector threads that share tasks by work stealing, and agree on when none is left.
//!
//! A worker keeps its tasks private, which costs no atomic operation. When another has run dry it
//! moves half of them, as one packet, to its deque, from which any worker can steal.
//!
//! Termination: a worker counts itself idle only while it holds no task and its own deque is empty,
//! and only the owner adds to a deque. So at the instant when all are idle no task exists. The
//! `wanted` flag and the count of offers merely wake sleepers; a lost one costs time, never a task.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Mutex, OnceLock};

use gclab_runtime::memory::Ordering::Relaxed;
use gclab_runtime::memory::{Atomic, Deque, Gang, Memory, Monitor, Stealer};

use super::worklist::Worklist;

/// The path, for [`Memory::cover`], by which work changes hands.
pub const STOLEN: &str = "a worker stealing tasks";

/// A fixed number of workers. The thread that calls is one of them.
pub struct Crew<M: Memory> {
    gang: M::Gang,
    size: usize,
}

impl<M: Memory> Crew<M> {
    /// Starts `size - 1` threads.
    pub fn new(size: usize) -> Self {
        Self { gang: Gang::new(size), size }
    }

    /// The number of workers.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Runs `work` on every worker, with its number, and returns their results.
    pub fn each<R: Send + Sync>(&self, work: impl Fn(usize) -> R + Sync) -> Vec<R> {
        let results: Vec<OnceLock<R>> = (0..self.size).map(|_| OnceLock::new()).collect();
        self.gang.run(&|index| drop(results[index].set(work(index))));
        results.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    /// Like [`Crew::each`], for workers that share tasks. Each must call [`Worker::find_work`]
    /// until that returns false.
    pub fn share<T: Copy + Send, R: Send + Sync>(
        &self,
        work: impl Fn(Worker<'_, M, T>) -> R + Sync,
    ) -> Vec<R> {
        let deques: Vec<M::Deque<Vec<T>>> = (0..self.size).map(|_| Default::default()).collect();
        let market = Market {
            stealers: deques.iter().map(Deque::stealer).collect(),
            idle: Atomic::default(),
            wanted: Atomic::default(),
            offers: Atomic::default(),
            is_closed: Atomic::default(),
            news: Monitor::new(()),
        };
        let deques: Vec<_> = deques.into_iter().map(|deque| Mutex::new(Some(deque))).collect();
        self.each(|index| {
            let deque = deques[index].lock().ok().and_then(|mut deque| deque.take());
            let worker = Worker { index, deque: deque.expect("each worker runs once"), market: &market };
            catch_unwind(AssertUnwindSafe(|| work(worker))).unwrap_or_else(|payload| {
                // The others would wait for ever for this one to become idle.
                market.close();
                resume_unwind(payload)
            })
        })
    }
}

type StealerOf<M, T> = <<M as Memory>::Deque<Vec<T>> as Deque<Vec<T>>>::Stealer;

struct Market<M: Memory, T: Send> {
    stealers: Vec<StealerOf<M, T>>,
    idle: Atomic<M, u32>,
    wanted: Atomic<M, u8>,
    offers: Atomic<M, u32>,
    is_closed: Atomic<M, u8>,
    news: M::Monitor<()>,
}

impl<M: Memory, T: Send> Market<M, T> {
    fn close(&self) {
        self.news.signal(|()| self.is_closed.store(1, Relaxed));
    }
}

/// One worker's dealings with the others.
pub struct Worker<'a, M: Memory, T: Send> {
    /// Its number, from zero.
    pub index: usize,
    deque: M::Deque<Vec<T>>,
    market: &'a Market<M, T>,
}

impl<M: Memory, T: Copy + Send> Worker<'_, M, T> {
    /// How many tasks a worker does between calls to [`Worker::offer`].
    pub const QUANTUM: usize = if M::IS_MODEL { 1 } else { 128 };

    /// Puts half of `tasks` up for stealing, if some worker wants them.
    #[inline]
    pub fn offer(&self, tasks: &mut Worklist<T>) {
        if self.market.stealers.len() > 1 && tasks.len() > 1 && self.market.wanted.load(Relaxed) != 0 {
            self.market.wanted.store(0, Relaxed);
            self.deque.push(tasks.take_half());
            self.market.news.signal(|()| self.market.offers.fetch_add(1, Relaxed));
        }
    }

    /// Fills the empty `tasks` from a deque, waiting if need be. Returns false when all workers have
    /// run out.
    pub fn find_work(&self, tasks: &mut Worklist<T>) -> bool {
        let market = self.market;
        if market.stealers.len() == 1 {
            return false;
        }
        loop {
            let offers = market.offers.load(Relaxed);
            if let Some(packet) = self.deque.pop().or_else(|| self.steal()) {
                tasks.extend(packet);
                return true;
            }
            if market.idle.fetch_add(1, Relaxed) as usize + 1 == market.stealers.len() {
                market.close();
                return false;
            }
            market.wanted.store(1, Relaxed);
            let has_news = || market.is_closed.load(Relaxed) != 0 || market.offers.load(Relaxed) != offers;
            if !M::spin_until(has_news) {
                market.news.wait(|()| has_news().then_some(()));
            }
            if market.is_closed.load(Relaxed) != 0 {
                return false;
            }
            market.idle.fetch_add(u32::MAX, Relaxed);
        }
    }

    fn steal(&self) -> Option<Vec<T>> {
        let (before, after) = self.market.stealers.split_at(self.index);
        after[1..].iter().chain(before).find_map(Stealer::steal).inspect(|_| M::cover(STOLEN, true))
    }
}

/// A list whose items workers claim one at a time, in order.
pub struct Claims<M, T> {
    items: Vec<T>,
    next: Atomic<M, u64>,
}

impl<M: Memory, T> Claims<M, T> {
    /// A list with nothing claimed.
    pub fn new(items: Vec<T>) -> Self {
        Self { items, next: Atomic::default() }
    }

    /// The next item, which no other worker gets.
    pub fn claim(&self) -> Option<&T> {
        self.items.get(self.next.fetch_add(1, Relaxed) as usize)
    }
}
