//! How a running mutator learns that it must stop: from its own flag, or from a protected page.
//!
//! The page only delivers the news. A fault makes the poll answer yes, and the thread then stops as one
//! that read its flag does: outside the signal handler, and by the protocol that is model-checked.

#[cfg_attr(not(target_arch = "x86_64"), path = "unsupported.rs")]
mod fault;
mod page;

use std::marker::PhantomData;

pub(crate) use page::PollingPage;

use crate::memory::Memory;
use crate::safepoint::Thread;

/// Whether this processor has the code for `poll: page`.
pub(crate) const HAS_PAGE: bool = cfg!(target_arch = "x86_64");

/// For a thread that is no longer a mutator: any fault of its own is now the process's business.
pub(crate) fn end() {
    fault::expect_on(None);
}

/// A poll that tests one byte: the thread's flag, or the first of the polling page.
#[derive(Clone, Copy)]
pub struct BytePoll<'h, M> {
    byte: *const u8,
    thread: &'h Thread<M>,
}

impl<'h, M: Memory> BytePoll<'h, M> {
    /// For the calling thread, which is becoming a mutator.
    pub(crate) fn new(thread: &'h Thread<M>, page: Option<&'h PollingPage>) -> Self {
        let page = page.map(PollingPage::address);
        fault::expect_on(page);
        Self { byte: page.unwrap_or(thread.flag_address()), thread }
    }

    /// Whether the thread should [`stop`](crate::Mutator::stop).
    #[inline(always)]
    pub fn is_due(self) -> bool {
        if M::IS_MODEL || !HAS_PAGE {
            return self.thread.is_armed();
        }
        // SAFETY: the flag and the page outlive `'h`, and this type keeps to the thread that expects the fault.
        unsafe { fault::load(self.byte) != 0 }
    }
}

/// A poll that is one load from the polling page, with no branch.
#[derive(Clone, Copy)]
pub struct PagePoll<'h> {
    page: *const u8,
    heap: PhantomData<&'h PollingPage>,
}

impl<'h> PagePoll<'h> {
    /// For a mutator of the page's heap.
    pub(crate) fn new(page: &'h PollingPage) -> Self {
        Self { page: page.address(), heap: PhantomData }
    }

    /// Whether the thread should [`stop`](crate::Mutator::stop).
    #[inline(always)]
    pub fn is_due(self) -> bool {
        // SAFETY: as for a `BytePoll`.
        unsafe { fault::touch(self.page) }
    }
}

/// A heap's kind of poll, for a loop that is compiled once for each.
///
/// Asking needs no borrow of the mutator. So the loop can keep its references in registers, as compiled
/// code does, and read its roots again only after a safepoint.
#[derive(Clone, Copy)]
pub enum Poll<'h, M> {
    /// With `poll: flag`.
    Flag(BytePoll<'h, M>),
    /// With `poll: page`.
    Page(PagePoll<'h>),
}
