//! The load barrier of ZGC: colored pointers that heal themselves.
//!
//! Invariant: a reference that a mutator holds leads to the current copy of its object, which during a
//! marking is marked, logged or new. So does every pointer of the good color.
//!
//! ```text
//! bits = *slot
//! if bits are null or good { return their address }
//! if they are older than the last relocation { address = forward or relocate(address) }
//! if marking { log(address) }
//! compare_and_swap(slot, bits, good | address)
//! ```
//!
//! Stores need only the good color. A pause changes that color, which makes every pointer in the heap bad
//! at once, and healing keeps each from being bad twice. It is a compare-and-swap because another thread may
//! have stored to the slot since the load. What that thread stored is good, so a failure needs no retry.

use gclab_runtime::address::{Object, Slot};
use gclab_runtime::arena::Arena;
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab_runtime::colored::{GoodColor, Pointer, PointerColor};
use gclab_runtime::memory::{Memory, Native};
use gclab_runtime::plugin::{About, Role};
use gclab_runtime::profile::count_slow_path;
use gclab_runtime::roles::{Contract, Loading, Roles};
use gclab_runtime::setup::BarrierSetup;
use gclab_runtime::side::{CopyBuffer, Relocation};

use crate::grey_log::GreyLog;
use crate::heal::heal;
use crate::log::{Batch, LOG_BATCH};

/// The `colored` barrier.
#[derive(Clone, Copy)]
pub struct Colored<M: Memory = Native> {
    good: GoodColor<M>,
    arena: Arena<M>,
    relocation: Relocation<M>,
    log: GreyLog<M>,
}

type Thread = (Batch<Object>, CopyBuffer);

impl<M: Memory> Colored<M> {
    #[cold]
    #[inline(never)]
    fn repair(&self, (batch, copies): &Thread, slot: Option<Slot>, bits: u64) -> Option<Object> {
        count_slow_path(Role::Load);
        let object = Some(match self.good.decode(bits) {
            Pointer::Good(object) => return object,
            Pointer::Stale(old) if self.relocation.is_condemned(old) => self.relocation.current(old, copies),
            Pointer::Stale(object) | Pointer::Unmarked(object) => object,
        });
        if self.good.is_marked() {
            self.log.shade(batch, object);
        }
        heal(&self.arena, slot, bits, self.good.encode(object));
        object
    }
}

// SAFETY: no bits become a reference without being forwarded and logged, unless they are good.
unsafe impl<M: Memory> Barrier for Colored<M> {
    type Memory = M;
    type On<N: Memory> = Colored<N>;
    type Thread = Thread;

    const ABOUT: About = About {
        name: "colored",
        summary: "tests color bits in each pointer that is loaded; marks, forwards and heals a bad one",
        settings: &[LOG_BATCH],
    };
    const CONTRACT: Contract = Contract::load(Loading::Colored);

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self {
            good: GoodColor::new(PointerColor::Remapped),
            arena: setup.arena(),
            relocation: setup.relocation(),
            log: GreyLog::new(setup),
        }
    }

    fn roles(self) -> Roles {
        Roles::marking(self.log)
    }

    #[inline(always)]
    fn write<R>(&self, _: &Thread, _: Write, commit: impl FnOnce() -> R) -> R {
        commit()
    }

    #[inline(always)]
    fn copy<R>(&self, _: &Thread, _: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        commit()
    }

    #[inline(always)]
    fn encode(&self, value: Option<Object>) -> u64 {
        self.good.encode(value)
    }

    #[inline(always)]
    fn decode(&self, thread: &Thread, slot: Option<Slot>, bits: u64) -> Option<Object> {
        match self.good.target(bits) {
            None if bits != 0 => self.repair(thread, slot, bits),
            target => target,
        }
    }

    #[inline(always)]
    fn resume(&mut self) {
        self.good = self.relocation.good_color();
    }

    fn flush(&self, (batch, copies): &Thread) {
        self.log.flush(batch);
        self.relocation.retire(copies);
    }
}
