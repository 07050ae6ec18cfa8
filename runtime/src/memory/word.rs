//! The integers that can be accessed atomically.

use std::fmt::Debug;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering};

mod sealed {
    pub trait Sealed {}
}

/// The kinds of read-modify-write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    /// Replaces the value.
    Swap,
    /// Adds, wrapping.
    Add,
    /// Sets bits.
    Or,
    /// Keeps bits.
    And,
}

/// An unsigned integer and the hardware's atomic operations on it. Only implementations of
/// [`Memory`](super::Memory) call those: a model would not see anyone else's call.
pub trait Word: sealed::Sealed + Copy + Eq + Debug + Send + Sync + 'static {
    /// The standard library's atomic of this size.
    type Cell: Send + Sync + From<Self>;
    /// Zero.
    const ZERO: Self;
    /// The size.
    const BYTES: usize = size_of::<Self>();

    /// Truncates.
    fn from_u64(value: u64) -> Self;
    /// Widens.
    fn to_u64(self) -> u64;

    #[doc(hidden)]
    fn raw_load(cell: &Self::Cell, order: Ordering) -> Self;
    #[doc(hidden)]
    fn raw_store(cell: &Self::Cell, value: Self, order: Ordering);
    #[doc(hidden)]
    fn raw_update(cell: &Self::Cell, update: Update, operand: Self, order: Ordering) -> Self;
    #[doc(hidden)]
    fn raw_compare_exchange(
        cell: &Self::Cell,
        expected: Self,
        value: Self,
        success: Ordering,
        failure: Ordering,
    ) -> Result<Self, Self>;
}

macro_rules! words {
    ($($word:ty: $cell:ty),*) => {$(
        impl sealed::Sealed for $word {}

        impl Word for $word {
            type Cell = $cell;
            const ZERO: Self = 0;

            #[inline(always)]
            fn from_u64(value: u64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn to_u64(self) -> u64 {
                self.into()
            }

            #[inline(always)]
            fn raw_load(cell: &$cell, order: Ordering) -> Self {
                cell.load(order)
            }

            #[inline(always)]
            fn raw_store(cell: &$cell, value: Self, order: Ordering) {
                cell.store(value, order)
            }

            #[inline(always)]
            fn raw_update(cell: &$cell, update: Update, operand: Self, order: Ordering) -> Self {
                match update {
                    Update::Swap => cell.swap(operand, order),
                    Update::Add => cell.fetch_add(operand, order),
                    Update::Or => cell.fetch_or(operand, order),
                    Update::And => cell.fetch_and(operand, order),
                }
            }

            #[inline(always)]
            fn raw_compare_exchange(
                cell: &$cell,
                expected: Self,
                value: Self,
                success: Ordering,
                failure: Ordering,
            ) -> Result<Self, Self> {
                cell.compare_exchange(expected, value, success, failure)
            }
        }
    )*};
}

words!(u8: AtomicU8, u16: AtomicU16, u32: AtomicU32, u64: AtomicU64);

/// A word that can hold a reference or an object header.
pub trait Width: Word {
    /// The largest heap, in bytes, whose every object a forwarded header can name.
    const REACH: u64;
}

/// 32-bit references.
pub type Narrow = u32;
/// 64-bit references.
pub type Wide = u64;

impl Width for Narrow {
    const REACH: u64 = 16 << 30;
}

impl Width for Wide {
    const REACH: u64 = 1 << 46;
}
