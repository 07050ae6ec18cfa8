//! A sequential store buffer: each thread fills a batch of its own, and hands over full ones.

use std::cell::RefCell;

use gclab_runtime::memory::Memory;
use gclab_runtime::options::{Kind, Setting};
use gclab_runtime::setup::Setup;
use gclab_runtime::side::Queue;

/// The setting of every barrier that has a log.
pub const LOG_BATCH: Setting = Setting {
    name: "log_batch",
    help: "entries that a thread logs before it hands them over",
    kind: Kind::Count { default: 1024, min: 1, max: 1 << 16 },
};

/// The shared side of a log, and the entries in a full batch.
#[derive(Clone, Copy)]
pub struct Log<M: Memory, T: Copy + Send>(Queue<M, T>, usize);

/// One thread's unfinished batch.
pub struct Batch<T>(RefCell<Vec<T>>);

impl<T> Default for Batch<T> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

const HAND_OVER: &str = "the hand-over of a full buffer";
const FLUSH: &str = "the flush of a partly filled buffer";

impl<M: Memory, T: Copy + Send + 'static> Log<M, T> {
    /// An empty log, with batches of [`LOG_BATCH`].
    pub fn new(setup: &mut Setup<'_, M>) -> Self {
        M::cover(HAND_OVER, false);
        M::cover(FLUSH, false);
        // Two is the least that lets a model see both a full and a partial batch.
        Self(setup.queue(), if M::IS_MODEL { 2 } else { setup.options().number(&LOG_BATCH) as usize })
    }

    /// Appends to this thread's batch.
    #[inline]
    #[track_caller]
    pub fn push(&self, batch: &Batch<T>, entry: T) {
        let entries = &mut *batch.0.borrow_mut();
        entries.push(entry);
        if entries.len() == self.1 {
            M::cover(HAND_OVER, true);
            self.0.push(std::mem::replace(entries, Vec::with_capacity(self.1)));
        }
    }

    /// Hands over this thread's batch, however short.
    #[track_caller]
    pub fn flush(&self, batch: &Batch<T>) {
        let entries = &mut *batch.0.borrow_mut();
        if !entries.is_empty() {
            M::cover(FLUSH, true);
            self.0.push(entries.split_off(0));
        }
    }

    /// About how many batches have been handed over and not removed.
    #[inline]
    #[track_caller]
    pub fn backlog(&self) -> usize {
        self.0.backlog()
    }

    /// Removes one batch that has been handed over.
    #[track_caller]
    pub fn pop(&self) -> Option<Vec<T>> {
        self.0.pop()
    }

    /// Adds entries on the collector's behalf.
    #[track_caller]
    pub fn extend(&self, entries: &[T]) {
        for batch in entries.chunks(self.1) {
            self.0.push(batch.to_vec());
        }
    }

    /// Removes the batches that have been handed over.
    #[track_caller]
    pub fn take(&self) -> Vec<Vec<T>> {
        self.0.take()
    }

    /// Removes the batches that have been handed over, and shows each to `visit`.
    #[track_caller]
    pub fn drain(&self, mut visit: impl FnMut(&[T])) {
        self.take().iter().for_each(|batch| visit(batch));
    }
}
