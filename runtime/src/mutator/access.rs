//! Loads and stores on published objects. All are atomic: references acquire and release, and
//! scalars are relaxed.

use std::ops::Range;

use super::handles::{not_null, raw};
use super::layout::elements;
use super::{Array, Mutator, Ref, RefPlace, Scalar, ScalarPlace, Scalars};
use crate::address::{Object, Slot, Slots};
use crate::barrier::{ArrayCopy, Barrier, Write, WriteKind};
use crate::memory::Ordering::Relaxed;
use crate::memory::{Memory, Word};

type Bits<P, O> = <<P as ScalarPlace<O>>::Value as Scalar>::Bits;

impl<B: Barrier> Mutator<'_, B> {
    /// Reads a reference field or array element.
    #[inline(always)]
    pub fn load<O, P: RefPlace<O>>(&self, holder: Ref<'_, O>, place: P) -> Option<Ref<'_, P::Target>> {
        self.load_slot(place.slot(&self.arena, holder.object)).map(Ref::new)
    }

    /// Reads a reference field or array element.
    ///
    /// # Panics
    /// If it is null.
    #[inline(always)]
    #[track_caller]
    pub fn follow<O, P: RefPlace<O>>(&self, holder: Ref<'_, O>, place: P) -> Ref<'_, P::Target> {
        not_null(self.load(holder, place))
    }

    /// Writes a reference field or array element.
    #[inline(always)]
    pub fn store<'r, O, P: RefPlace<O>>(
        &self,
        holder: Ref<'_, O>,
        place: P,
        value: impl Into<Option<Ref<'r, P::Target>>>,
    ) {
        let write = self.describe(holder.object, place, raw(value), WriteKind::Store);
        self.barrier.write(&self.local, write, || self.store_slot(write.slot, write.value));
    }

    /// Writes a reference and returns the one that it replaced, in one step.
    #[inline(always)]
    pub fn swap<'r, O, P: RefPlace<O>>(
        &self,
        holder: Ref<'_, O>,
        place: P,
        value: impl Into<Option<Ref<'r, P::Target>>>,
    ) -> Option<Ref<'_, P::Target>> {
        let write = self.describe(holder.object, place, raw(value), WriteKind::Swap);
        let swap = || {
            let displaced = self.arena.swap_bits(write.slot, self.barrier.encode(write.value));
            self.barrier.decode(&self.local, None, displaced)
        };
        self.barrier.write(&self.local, write, swap).map(Ref::new)
    }

    /// Writes a reference if the place holds `expected`, and returns whether it did.
    #[inline(always)]
    pub fn compare_and_swap<'r, O, P: RefPlace<O>>(
        &self,
        holder: Ref<'_, O>,
        place: P,
        expected: impl Into<Option<Ref<'r, P::Target>>>,
        value: impl Into<Option<Ref<'r, P::Target>>>,
    ) -> bool {
        let expected = raw(expected);
        let write = self.describe(holder.object, place, raw(value), WriteKind::CompareAndSwap);
        self.barrier.write(&self.local, write, || {
            let mut bits = self.barrier.encode(expected);
            loop {
                match self.arena.replace_bits(write.slot, bits, self.barrier.encode(write.value)) {
                    Err(found) if self.barrier.is_alias(&self.local, found, expected) => bits = found,
                    outcome => return outcome.is_ok(),
                }
            }
        })
    }

    /// Copies the elements `range` of `from` into `to`, starting at index `at`. They may overlap.
    ///
    /// # Panics
    /// If either range is outside its array.
    #[track_caller]
    pub fn copy<T>(&self, from: Ref<'_, Array<T>>, range: Range<usize>, to: Ref<'_, Array<T>>, at: usize) {
        let sources = self.elements(from.object, range.start, range.len());
        let targets = self.elements(to.object, at, range.len());
        let pairs = sources.iter().zip(targets.iter());
        let copy = |(source, target)| self.store_slot(target, self.load_slot(source));
        self.barrier.copy(&self.local, ArrayCopy { holder: to.object, sources, targets }, || {
            if at <= range.start { pairs.for_each(copy) } else { pairs.rev().for_each(copy) }
        });
    }

    /// Reads a scalar field or array element.
    #[inline(always)]
    pub fn read<O, P: ScalarPlace<O>>(&self, holder: Ref<'_, O>, place: P) -> P::Value {
        let cell = self.arena.cell::<Bits<P, O>>(place.offset(&self.arena, holder.object));
        Scalar::from_word(B::Memory::load(cell, Relaxed))
    }

    /// Writes a scalar field or array element.
    #[inline(always)]
    pub fn write<O, P: ScalarPlace<O>>(&self, holder: Ref<'_, O>, place: P, value: P::Value) {
        let cell = self.arena.cell::<Bits<P, O>>(place.offset(&self.arena, holder.object));
        B::Memory::store(cell, value.to_word(), Relaxed);
    }

    /// The length of an array of references.
    #[inline(always)]
    pub fn length<T>(&self, array: Ref<'_, Array<T>>) -> usize {
        self.arena.length(array.object)
    }

    /// The length of an array of scalars.
    #[inline(always)]
    pub fn scalar_count<S>(&self, array: Ref<'_, Scalars<S>>) -> usize {
        self.arena.length(array.object)
    }

    #[inline(always)]
    fn load_slot(&self, slot: Slot) -> Option<Object> {
        let (barrier, local) = (&self.barrier, &self.local);
        barrier.load(
            local,
            slot,
            #[inline(always)]
            || barrier.decode(local, Some(slot), self.arena.load_bits(slot)),
        )
    }

    #[inline(always)]
    fn store_slot(&self, slot: Slot, value: Option<Object>) {
        self.arena.store_bits(slot, self.barrier.encode(value));
    }

    #[inline(always)]
    pub(super) fn describe<O>(
        &self,
        holder: Object,
        place: impl RefPlace<O>,
        value: Option<Object>,
        kind: WriteKind,
    ) -> Write {
        Write { holder, slot: place.slot(&self.arena, holder), value, kind, card: None }
    }

    #[track_caller]
    fn elements(&self, array: Object, first: usize, count: usize) -> Slots<B::Memory> {
        let length = self.arena.length(array);
        assert!(
            first <= length && count <= length - first,
            "{count} elements from index {first} are outside an array of length {length}"
        );
        Slots::new(Slot(elements::<B::Memory>(array) + first * <B::Memory as Memory>::Width::BYTES), count)
    }
}
