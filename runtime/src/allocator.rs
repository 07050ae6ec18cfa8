//! Thread-local allocation: bump a cursor through the buffers that the collector hands out.

use std::cell::{Cell, RefCell};
use std::num::NonZeroUsize;

use crate::address::{Address, Area, GRANULE, Object};
use crate::arena::Arena;
use crate::collector::{Buffer, Need};
use crate::memory::Memory;

/// Memory is zeroed this far ahead of the cursor, which leaves it in the cache for its first use.
const ZEROED_AHEAD: usize = (8 << 10) / GRANULE;

/// A thread asks for twice as much as it used of its last buffers, within these bounds. So a busy
/// thread rarely asks, and a thousand idle ones hold little.
const WANTED: std::ops::RangeInclusive<usize> = (2 << 10) / GRANULE..=(256 << 10) / GRANULE;

/// The cursor's low bits count objects, so one addition does both. The slow path empties them long
/// before they could overflow.
const COUNT_BITS: u32 = 16;
const COUNT_MASK: u64 = (1 << COUNT_BITS) - 1;

/// How much a thread has allocated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Allocated {
    /// The number of objects.
    pub objects: u64,
    /// Their size, headers included.
    pub bytes: u64,
}

#[derive(Default)]
pub(crate) struct Allocator {
    cursor: Cell<u64>,
    /// The end of zeroed memory.
    limit: Cell<u64>,
    held: RefCell<Held>,
}

#[derive(Default)]
struct Held {
    buffers: Vec<Buffer>,
    current: usize,
    allocated: Allocated,
    last_used: usize,
}

impl Allocator {
    /// Zeroed memory, if it is ready.
    #[inline(always)]
    pub(crate) fn bump(&self, granules: usize) -> Option<Object> {
        let cursor = self.cursor.get();
        let next = cursor + ((granules as u64) << COUNT_BITS | 1);
        if next > self.limit.get() {
            return None;
        }
        self.cursor.set(next);
        // SAFETY: the limit is above zero only inside a buffer, and `start` refuses one at null.
        Some(Object(unsafe { NonZeroUsize::new_unchecked((cursor >> COUNT_BITS) as usize) }))
    }

    /// Makes `granules` ready from the buffers that it holds, if they have room.
    pub(crate) fn prepare<M: Memory>(&self, arena: &Arena<M>, granules: usize) -> bool {
        let held = &mut *self.held.borrow_mut();
        self.settle(held);
        while let Some(buffer) = held.buffers.get(held.current) {
            if buffer.unused().granules() >= granules {
                let ahead = if M::IS_MODEL { 0 } else { ZEROED_AHEAD };
                let ready = buffer.unused().split(granules.max(ahead)).0;
                let zeroed = Address((self.limit.get() >> COUNT_BITS) as usize).clamp(ready.start, ready.end);
                arena.zero(Area { start: zeroed, ..ready });
                self.start(ready);
                return true;
            }
            held.current += 1;
            self.stop();
        }
        false
    }

    /// Gives up its buffers to `retire`, and returns the emptied list.
    pub(crate) fn retire(&self, retire: impl FnOnce(&[Buffer])) -> Vec<Buffer> {
        let held = &mut *self.held.borrow_mut();
        self.settle(held);
        self.stop();
        held.current = 0;
        if !held.buffers.is_empty() {
            held.last_used = held.buffers.iter().map(|buffer| buffer.used().granules()).sum();
            retire(&held.buffers);
            held.buffers.clear();
        }
        std::mem::take(&mut held.buffers)
    }

    /// What to ask for, when the next object has `granules`.
    pub(crate) fn need(&self, granules: usize) -> Need {
        let wanted = (2 * self.held.borrow().last_used).clamp(*WANTED.start(), *WANTED.end());
        Need { least: granules, wanted: wanted.max(granules) }
    }

    /// Takes new buffers, after [`Allocator::retire`].
    pub(crate) fn adopt(&self, buffers: Vec<Buffer>) {
        self.held.borrow_mut().buffers = buffers;
    }

    pub(crate) fn allocated(&self) -> Allocated {
        let held = &mut *self.held.borrow_mut();
        self.settle(held);
        held.allocated
    }

    /// Brings the current buffer and the totals up to the cursor.
    fn settle(&self, held: &mut Held) {
        let cursor = self.cursor.get();
        if cursor != 0 {
            let top = Address((cursor >> COUNT_BITS) as usize);
            let before = std::mem::replace(&mut held.buffers[held.current].top, top);
            held.allocated.objects += cursor & COUNT_MASK;
            held.allocated.bytes += ((top - before) * GRANULE) as u64;
            self.cursor.set(cursor & !COUNT_MASK);
        }
    }

    fn start(&self, ready: Area) {
        assert!(ready.start.0 != 0, "a buffer at null");
        self.cursor.set((ready.start.0 as u64) << COUNT_BITS);
        self.limit.set((ready.end.0 as u64) << COUNT_BITS | COUNT_MASK);
    }

    fn stop(&self) {
        self.cursor.set(0);
        self.limit.set(0);
    }
}
