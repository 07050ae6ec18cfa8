//! Batches of entries on their way from mutators to the collector.

use super::Shared;
use crate::memory::{Memory, Monitor};

/// A shared list of batches.
#[derive(Clone, Copy)]
pub struct Queue<M: Memory, T: Copy + Send>(pub(crate) Shared<Locked<M, T>>);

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
        self.0.with(|batches| {
            batches.bytes += batch.capacity() * size_of::<T>();
            batches.peak_bytes = batches.peak_bytes.max(batches.bytes);
            batches.waiting.push(batch);
        });
    }

    /// Takes every batch that is waiting.
    #[track_caller]
    pub fn take(&self) -> Vec<Vec<T>> {
        self.0.with(|batches| {
            batches.bytes = 0;
            std::mem::take(&mut batches.waiting)
        })
    }
}
