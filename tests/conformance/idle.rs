//! Barriers that claim a role and do nothing.

use std::marker::PhantomData;

use gclab::runtime::address::{Area, Slot};
use gclab::runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab::runtime::memory::{Memory, Native};
use gclab::runtime::plugin::About;
use gclab::runtime::roles::{
    Contract, MarkWork, Marking, MarkingNeeds, Precision, Remembered, Remembering, Roles,
};
use gclab::runtime::setup::BarrierSetup;

#[derive(Clone, Copy)]
pub struct Idle<M, const MARKING: bool>(PhantomData<M>);

pub type IdleMarking = Idle<Native, true>;
pub type IdleRemembering = Idle<Native, false>;

// SAFETY: it is not. Tests run it with `check_heap`, which fails the heap in the pause that loses an object.
unsafe impl<M: Memory, const MARKING: bool> Barrier for Idle<M, MARKING> {
    type Memory = M;
    type On<N: Memory> = Idle<N, MARKING>;
    type Thread = ();

    const ABOUT: About =
        About { name: if MARKING { "idle-marking" } else { "idle-remembering" }, summary: "", settings: &[] };
    const CONTRACT: Contract = if MARKING {
        Contract::marking(MarkingNeeds::INCREMENTAL)
    } else {
        Contract::remembering(Precision::Slot)
    };

    fn new(_: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self(PhantomData)
    }

    fn roles(self) -> Roles {
        if MARKING { Roles::marking(self) } else { Roles::remembering(self) }
    }

    fn write<R>(&self, (): &(), _: Write, commit: impl FnOnce() -> R) -> R {
        commit()
    }

    fn copy<R>(&self, (): &(), _: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        commit()
    }
}

impl<M: Memory, const MARKING: bool> Marking for Idle<M, MARKING> {
    fn hand_over(&self, _: &mut dyn MarkWork) {}
}

impl<M: Memory, const MARKING: bool> Remembering for Idle<M, MARKING> {
    fn take(&self, _: Area, _: &mut dyn Remembered) {}

    fn record(&self, _: &[Slot]) {}
}
