//! Batches of entries on their way from mutators to the collector.

use super::Shared;
use crate::memory::Ordering::Relaxed;
use crate::memory::{Atomic, Memory, Monitor};

/// A shared list of batches.
#[derive(Clone, Copy)]
pub struct Queue<M: Memory, T: Copy + Send> {
    pub(crate) batches: Shared<Locked<M, T>>,
    /// The length of the list, to read without the lock.
    pub(crate) backlog: Shared<Atomic<M, u32>>,
}

type Locked<M, T> = <M as Memory>::Monitor<Batches<T>>;

pub(crate) struct Batches<T> {
    waiting: Vec<Vec<T>>,
    bytes: usize,
    pub(crate) peak_bytes: usize,
}

impl<T> Default for Batches<T> {
    fn default() -> Self {
        Self { waiting: Vec::new(), bytes: 0, peak_bytes: 0 }
    }
}

impl<M: Memory, T: Copy + Send> Queue<M, T> {
    /// Adds a batch, and publishes all that this thread wrote before.
    #[track_caller]
    pub fn push(&self, batch: Vec<T>) {
        self.batches.with(|batches| {
            batches.bytes += batch.capacity() * size_of::<T>();
            batches.peak_bytes = batches.peak_bytes.max(batches.bytes);
            batches.waiting.push(batch);
            self.backlog.store(batches.waiting.len() as u32, Relaxed);
        });
    }

    /// Takes the newest batch.
    #[track_caller]
    pub fn pop(&self) -> Option<Vec<T>> {
        self.batches.with(|batches| {
            let batch = batches.waiting.pop()?;
            batches.bytes -= batch.capacity() * size_of::<T>();
            self.backlog.store(batches.waiting.len() as u32, Relaxed);
            Some(batch)
        })
    }

    /// About how many batches are waiting.
    #[inline]
    #[track_caller]
    pub fn backlog(&self) -> usize {
        self.backlog.load(Relaxed) as usize
    }

    /// Takes every batch that is waiting.
    #[track_caller]
    pub fn take(&self) -> Vec<Vec<T>> {
        self.batches.with(|batches| {
            batches.bytes = 0;
            self.backlog.store(0, Relaxed);
            std::mem::take(&mut batches.waiting)
        })
    }
}

/// Numbered locks.
#[derive(Clone, Copy)]
pub struct Locks<M: Memory>(pub(crate) Shared<LockList<M>>);

type LockList<M> = Vec<<M as Memory>::Monitor<()>>;

impl<M: Memory> Locks<M> {
    /// Runs `action` under one of them. It must not wait for a safepoint.
    #[track_caller]
    pub fn with<R>(&self, index: usize, action: impl FnOnce() -> R) -> R {
        self.0[index].with(|()| action())
    }
}
