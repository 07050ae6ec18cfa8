//! Structures beside the heap, which barriers and collectors share between threads.
//!
//! Each is a `Copy` handle to memory that the heap owns and counts. Like an
//! [`Arena`](crate::arena::Arena), a handle is valid only for its own heap and while that lives.

mod bitmap;
mod marks;
mod queue;
mod regions;
mod relocation;
mod table;

use std::ops::Deref;
use std::ptr::NonNull;

pub use bitmap::Bitmap;
pub use marks::{Color, Marks};
pub(crate) use queue::Batches;
pub use queue::{Locks, Queue};
pub use regions::{RegionKind, Regions};
pub use relocation::{CopyBuffer, Relocation, Relocator};
pub use table::Table;

/// A value that the heap owns.
pub struct Shared<T>(pub(crate) NonNull<T>);

// SAFETY: it is a shared reference to `T` without the lifetime.
unsafe impl<T: Sync> Send for Shared<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Shared<T> {}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Shared<T> {}

impl<T> Deref for Shared<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the heap keeps the value, and the holder's contract ends its use with the heap.
        unsafe { self.0.as_ref() }
    }
}
