//! The shipped `colored` barrier, with one step done the obvious way.

use gclab_barriers::Colored;
use gclab_runtime::address::{Object, Slot};
use gclab_runtime::arena::Arena;
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab_runtime::memory::{Memory, Native};
use gclab_runtime::plugin::About;
use gclab_runtime::roles::{Contract, Roles};
use gclab_runtime::setup::BarrierSetup;

pub type PlainHeal = Flawed<Native, true>;
pub type CasByAddress = Flawed<Native, false>;

#[derive(Clone, Copy)]
pub struct Flawed<M: Memory, const IN_HEALING: bool>(Colored<M>, Arena<M>);

// SAFETY: it breaks the contract on purpose. It runs only under models, which check every address.
unsafe impl<M: Memory, const IN_HEALING: bool> Barrier for Flawed<M, IN_HEALING> {
    type Memory = M;
    type On<N: Memory> = Flawed<N, IN_HEALING>;
    type Thread = <Colored<M> as Barrier>::Thread;

    const ABOUT: About = if IN_HEALING {
        About {
            name: "colored-plain-heal",
            summary: "a slot is healed by a store, not a compare-and-swap",
            settings: &[],
        }
    } else {
        About {
            name: "cas-by-address",
            summary: "compare-and-swap compares bits while objects move",
            settings: &[],
        }
    };
    const CONTRACT: Contract = Colored::<M>::CONTRACT;

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self(Colored::new(setup), setup.arena())
    }

    fn roles(self) -> Roles {
        self.0.roles()
    }

    fn write<R>(&self, _: &Self::Thread, _: Write, commit: impl FnOnce() -> R) -> R {
        commit()
    }

    fn copy<R>(&self, _: &Self::Thread, _: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        commit()
    }

    fn encode(&self, value: Option<Object>) -> u64 {
        self.0.encode(value)
    }

    fn decode(&self, thread: &Self::Thread, slot: Option<Slot>, bits: u64) -> Option<Object> {
        let object = self.0.decode(thread, slot.filter(|_| !IN_HEALING), bits);
        if let Some(slot) = slot.filter(|_| IN_HEALING && self.encode(object) != bits) {
            self.1.store_bits(slot, self.encode(object));
        }
        object
    }

    fn is_alias(&self, thread: &Self::Thread, bits: u64, object: Option<Object>) -> bool {
        IN_HEALING && self.0.is_alias(thread, bits, object)
    }

    fn resume(&mut self) {
        self.0.resume();
    }

    fn flush(&self, thread: &Self::Thread) {
        self.0.flush(thread);
    }
}
