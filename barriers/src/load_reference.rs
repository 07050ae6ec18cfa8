//! The load-reference barrier of Shenandoah.
//!
//! Invariant: a reference that a mutator holds leads to the current copy of its object. So an old copy is
//! never written, any thread can copy it at any time, and references compare by address.
//!
//! ```text
//! object = *slot
//! if there are old copies and object's region is condemned {
//!     copy = forward or evacuate(object)
//!     compare_and_swap(slot, object, copy)
//! }
//! ```
//!
//! The first test reads a flag of the thread's own, which changes only in pauses.

use gclab_runtime::address::{Object, Slot};
use gclab_runtime::arena::Arena;
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab_runtime::memory::{Memory, Native};
use gclab_runtime::plugin::{About, Role};
use gclab_runtime::profile::count_slow_path;
use gclab_runtime::roles::{Contract, Loading, Roles};
use gclab_runtime::setup::BarrierSetup;
use gclab_runtime::side::{CopyBuffer, Relocation};

use crate::heal::heal;

/// The `load-reference` barrier.
#[derive(Clone, Copy)]
pub struct LoadReference<M: Memory = Native> {
    has_old_copies: bool,
    arena: Arena<M>,
    relocation: Relocation<M>,
}

impl<M: Memory> LoadReference<M> {
    #[cold]
    #[inline(never)]
    fn forward(&self, copies: &CopyBuffer, slot: Option<Slot>, object: Object) -> Object {
        count_slow_path(Role::Load);
        let copy = self.relocation.current(object, copies);
        heal(&self.arena, slot, self.encode(Some(object)), self.encode(Some(copy)));
        copy
    }
}

// SAFETY: while old copies exist, every reference into a condemned region is forwarded.
unsafe impl<M: Memory> Barrier for LoadReference<M> {
    type Memory = M;
    type On<N: Memory> = LoadReference<N>;
    type Thread = CopyBuffer;

    const ABOUT: About = About {
        name: "load-reference",
        summary: "forwards each loaded reference into a region that is being evacuated, and heals its slot",
        settings: &[],
    };
    const CONTRACT: Contract = Contract::load(Loading::Forwarded);

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self { has_old_copies: false, arena: setup.arena(), relocation: setup.relocation() }
    }

    fn roles(self) -> Roles {
        Roles::default()
    }

    #[inline(always)]
    fn write<R>(&self, _: &CopyBuffer, _: Write, commit: impl FnOnce() -> R) -> R {
        commit()
    }

    #[inline(always)]
    fn copy<R>(&self, _: &CopyBuffer, _: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        commit()
    }

    #[inline(always)]
    fn decode(&self, copies: &CopyBuffer, slot: Option<Slot>, bits: u64) -> Option<Object> {
        let object = Object::decode(bits)?;
        let may_be_old = self.has_old_copies && self.relocation.is_condemned(object);
        Some(if may_be_old { self.forward(copies, slot, object) } else { object })
    }

    #[inline(always)]
    fn resume(&mut self) {
        self.has_old_copies = self.relocation.has_old_copies();
    }

    fn flush(&self, copies: &CopyBuffer) {
        self.relocation.retire(copies);
    }
}
