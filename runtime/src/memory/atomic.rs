//! An atomic integer that a model can see.

use std::marker::PhantomData;

use super::{Memory, Ordering, Update, Word};

/// Like the standard library's atomics, with every access going through `M`.
#[repr(transparent)]
pub struct Atomic<M, W: Word>(W::Cell, PhantomData<M>);

impl<M: Memory, W: Word> Default for Atomic<M, W> {
    fn default() -> Self {
        Self::new(W::ZERO)
    }
}

impl<M: Memory, W: Word> Atomic<M, W> {
    /// A new atomic. It must not move once threads share it.
    pub fn new(value: W) -> Self {
        Self(value.into(), PhantomData)
    }

    /// Reads the value.
    #[inline(always)]
    #[track_caller]
    pub fn load(&self, order: Ordering) -> W {
        M::load(&self.0, order)
    }

    /// Writes the value.
    #[inline(always)]
    #[track_caller]
    pub fn store(&self, value: W, order: Ordering) {
        M::store(&self.0, value, order);
    }

    /// Writes the value and returns the previous one.
    #[inline(always)]
    #[track_caller]
    pub fn swap(&self, value: W, order: Ordering) -> W {
        M::update(&self.0, Update::Swap, value, order)
    }

    /// Adds, wrapping, and returns the previous value.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_add(&self, value: W, order: Ordering) -> W {
        M::update(&self.0, Update::Add, value, order)
    }

    /// Sets bits and returns the previous value.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_or(&self, bits: W, order: Ordering) -> W {
        M::update(&self.0, Update::Or, bits, order)
    }

    /// Keeps bits and returns the previous value.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_and(&self, bits: W, order: Ordering) -> W {
        M::update(&self.0, Update::And, bits, order)
    }

    /// Writes `value` if the atomic holds `expected`, and returns what it held.
    #[inline(always)]
    #[track_caller]
    pub fn compare_exchange(
        &self,
        expected: W,
        value: W,
        success: Ordering,
        failure: Ordering,
    ) -> Result<W, W> {
        M::compare_exchange(&self.0, expected, value, success, failure)
    }
}
