//! The mutator's side of a barrier: hooks that are inlined into the workload.

use std::marker::PhantomData;

use crate::address::{Object, Slot, Slots};
use crate::memory::{Memory, Native};
use crate::plugin::About;
use crate::roles::{CardMarking, Contract, Precision, Roles};
use crate::setup::BarrierSetup;

/// Code around the mutator's accesses to reference slots.
///
/// A hook receives the access itself as a closure, and can give a result only by calling it. A hook
/// never waits for a safepoint, and none falls inside one.
///
/// A barrier is `Copy`. That gives each thread its table addresses at hand, and it keeps out `Arc`,
/// locks and the standard atomics, which the model checker could not see: what threads share comes
/// from the [`BarrierSetup`]. Types cannot rule out a `static` or a leaked allocation; use neither.
///
/// # Safety
/// If the collector does what [`Barrier::CONTRACT`] needs, the barrier must keep the invariant of
/// each role that it claims; `gclab verify` checks that. It must use the arena and tables that it is
/// given only with addresses of their own heap, and keep no copy of them outside itself.
pub unsafe trait Barrier: Copy + Send + Sync + 'static {
    /// The machine that this instance runs on.
    type Memory: Memory;
    /// The same barrier on another machine: a model, or the other slot width.
    type On<N: Memory>: Barrier<Memory = N>;
    /// What each mutator keeps to itself, such as a log.
    type Thread: Default;

    /// Name, summary and settings.
    const ABOUT: About;
    /// The role that it fills, and on what terms.
    const CONTRACT: Contract;
    /// Counters that a result shows even when they stay at zero.
    const COUNTERS: &[&str] = &[];

    /// Those of all its parts.
    #[doc(hidden)]
    fn counters() -> [&'static [&'static str]; 2] {
        [Self::COUNTERS, &[]]
    }

    /// The single barriers that this one is made of.
    #[doc(hidden)]
    fn parts() -> Vec<(Contract, About)> {
        vec![(Self::CONTRACT, Self::ABOUT)]
    }

    /// Builds the barrier of a new heap.
    fn new(setup: &mut BarrierSetup<'_, '_, Self::Memory>) -> Self;

    /// The collector's side, such as `Roles::marking(self)`.
    fn roles(self) -> Roles;

    /// Around a store, swap or compare-and-swap, whether or not that succeeds.
    fn write<R>(&self, thread: &Self::Thread, write: Write, commit: impl FnOnce() -> R) -> R;

    /// Around an array copy, which loads and stores one element at a time.
    fn copy<R>(&self, thread: &Self::Thread, copy: ArrayCopy<Self::Memory>, commit: impl FnOnce() -> R) -> R;

    /// Around a store into an object that is not yet published. Most barriers need nothing here:
    /// the collector scans objects born old, and those born black if the contract asks.
    #[inline(always)]
    fn initialize<R>(&self, _thread: &Self::Thread, _write: Write, commit: impl FnOnce() -> R) -> R {
        commit()
    }

    /// Around a load.
    #[inline(always)]
    fn load(
        &self,
        _thread: &Self::Thread,
        _slot: Slot,
        read: impl FnOnce() -> Option<Object>,
    ) -> Option<Object> {
        read()
    }

    /// For a load barrier: the bits that a slot gets for `value`.
    #[inline(always)]
    fn encode(&self, value: Option<Object>) -> u64 {
        Object::encode(value)
    }

    /// For a load barrier: the current copy of what `bits` refer to. If they were read from a `slot`, it may
    /// heal that. Those that a swap took out have none.
    #[inline(always)]
    fn decode(&self, _thread: &Self::Thread, _slot: Option<Slot>, bits: u64) -> Option<Object> {
        Object::decode(bits)
    }

    /// For a load barrier: whether `bits`, which are not those of `object`, refer to it all the same. A
    /// compare-and-swap that finds such bits tries again.
    #[inline(always)]
    fn is_alias(&self, thread: &Self::Thread, bits: u64, object: Option<Object>) -> bool {
        Self::CONTRACT.load.is_some() && self.decode(thread, None, bits) == object
    }

    /// For a load barrier: the thread has attached, or may have been stopped. Each has a copy of the barrier,
    /// where it can keep what changes only in pauses.
    #[inline(always)]
    fn resume(&mut self) {}

    /// Hands over what the thread has buffered. It runs before the thread stops at a safepoint or
    /// enters a safe region, so the collector never touches a `Thread`.
    fn flush(&self, _thread: &Self::Thread) {}

    /// Runs when the thread detaches.
    fn exit(&self, thread: &Self::Thread) {
        self.flush(thread);
    }
}

/// A write to a reference slot.
#[derive(Clone, Copy, Debug)]
pub struct Write {
    /// The object that has the slot.
    pub holder: Object,
    /// The slot.
    pub slot: Slot,
    /// What is written.
    pub value: Option<Object>,
    /// How it is written. It is a constant once the hook is inlined.
    pub kind: WriteKind,
    /// For a marking barrier: how the remembering barrier around it will then mark the slot's card.
    /// It is a constant too.
    pub card: Option<CardMarking>,
}

/// A copy from one array to another, or within one.
#[derive(Clone, Copy)]
pub struct ArrayCopy<M> {
    /// The array that is written.
    pub holder: Object,
    /// The slots that are read.
    pub sources: Slots<M>,
    /// The slots that are written.
    pub targets: Slots<M>,
}

/// The ways to write one slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteKind {
    /// A plain store.
    Store,
    /// An atomic exchange.
    Swap,
    /// A compare-and-swap.
    CompareAndSwap,
}

/// The barrier set of a collector that needs none.
#[derive(Clone, Copy)]
pub struct NoBarrier<M = Native>(PhantomData<M>);

// SAFETY: it claims no role.
unsafe impl<M: Memory> Barrier for NoBarrier<M> {
    type Memory = M;
    type On<N: Memory> = NoBarrier<N>;
    type Thread = ();

    const ABOUT: About = About { name: "none", summary: "plain loads and stores", settings: &[] };
    const CONTRACT: Contract = Contract::NONE;

    fn new(_: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self(PhantomData)
    }

    fn roles(self) -> Roles {
        Roles::default()
    }

    #[inline(always)]
    fn write<R>(&self, (): &(), _: Write, commit: impl FnOnce() -> R) -> R {
        commit()
    }

    #[inline(always)]
    fn copy<R>(&self, (): &(), _: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        commit()
    }
}

/// A marking barrier inside a remembering or a load barrier. It fills no role unless they
/// [can be paired](Contract::paired).
#[derive(Clone, Copy)]
pub struct Pair<Mark, Outer>(Mark, Outer);

// SAFETY: each hook runs both barriers' hooks, so each keeps its own invariant.
unsafe impl<Mark: Barrier, Outer: Barrier<Memory = Mark::Memory>> Barrier for Pair<Mark, Outer> {
    type Memory = Mark::Memory;
    type On<N: Memory> = Pair<Mark::On<N>, Outer::On<N>>;
    type Thread = (Mark::Thread, Outer::Thread);

    const ABOUT: About = Mark::ABOUT;
    const CONTRACT: Contract = match Contract::paired(Mark::CONTRACT, Outer::CONTRACT) {
        Some(contract) => contract,
        None => Contract::NONE,
    };

    fn counters() -> [&'static [&'static str]; 2] {
        [Mark::COUNTERS, Outer::COUNTERS]
    }

    fn parts() -> Vec<(Contract, About)> {
        vec![(Mark::CONTRACT, Mark::ABOUT), (Outer::CONTRACT, Outer::ABOUT)]
    }

    fn new(setup: &mut BarrierSetup<'_, '_, Self::Memory>) -> Self {
        let outer = Outer::new(setup);
        Self(Mark::new(setup), outer)
    }

    fn roles(self) -> Roles {
        Roles { marking: self.0.roles().marking, ..self.1.roles() }
    }

    #[inline(always)]
    fn write<R>(&self, thread: &Self::Thread, write: Write, commit: impl FnOnce() -> R) -> R {
        let card = if let Some(Precision::Card(marking)) = Outer::CONTRACT.remembering {
            Some(marking)
        } else {
            None
        };
        self.1.write(&thread.1, write, || self.0.write(&thread.0, Write { card, ..write }, commit))
    }

    #[inline(always)]
    fn copy<R>(&self, thread: &Self::Thread, copy: ArrayCopy<Self::Memory>, commit: impl FnOnce() -> R) -> R {
        self.1.copy(&thread.1, copy, || self.0.copy(&thread.0, copy, commit))
    }

    #[inline(always)]
    fn initialize<R>(&self, thread: &Self::Thread, write: Write, commit: impl FnOnce() -> R) -> R {
        self.1.initialize(&thread.1, write, || self.0.initialize(&thread.0, write, commit))
    }

    #[inline(always)]
    fn load(
        &self,
        thread: &Self::Thread,
        slot: Slot,
        read: impl FnOnce() -> Option<Object>,
    ) -> Option<Object> {
        self.1.load(&thread.1, slot, || self.0.load(&thread.0, slot, read))
    }

    #[inline(always)]
    fn encode(&self, value: Option<Object>) -> u64 {
        self.1.encode(value)
    }

    #[inline(always)]
    fn decode(&self, thread: &Self::Thread, slot: Option<Slot>, bits: u64) -> Option<Object> {
        self.1.decode(&thread.1, slot, bits)
    }

    #[inline(always)]
    fn is_alias(&self, thread: &Self::Thread, bits: u64, object: Option<Object>) -> bool {
        self.1.is_alias(&thread.1, bits, object)
    }

    #[inline(always)]
    fn resume(&mut self) {
        self.1.resume();
    }

    fn flush(&self, thread: &Self::Thread) {
        self.0.flush(&thread.0);
        self.1.flush(&thread.1);
    }

    fn exit(&self, thread: &Self::Thread) {
        self.0.exit(&thread.0);
        self.1.exit(&thread.1);
    }
}
