//! Allocation, and the first stores into a new object.

use std::marker::PhantomData;

use super::handles::raw;
use super::layout::{elements, record_shape};
use super::{Array, Mutator, Record, Ref, RefPlace, Root, Scalar, ScalarPlace, Scalars};
use crate::address::{Object, Position};
use crate::arena::Arena;
use crate::barrier::{Barrier, WriteKind};
use crate::header::Header;
use crate::memory::{Memory, Word};

type Width<B> = <<B as Barrier>::Memory as Memory>::Width;

/// Allocation unwinds with [`OutOfMemory`](crate::collector::OutOfMemory) if the heap has no room.
/// Each method hands the mutator back shared, so that the new object can be filled and stored.
impl<'h, B: Barrier> Mutator<'h, B> {
    /// A new `T`, with every field zero or null.
    #[inline(always)]
    pub fn alloc<T: Record>(&mut self) -> (&Self, Fresh<'_, 'h, B, T>) {
        let (header, granules) = const { record_shape::<T, Width<B>>() };
        let object = self.reserve(granules);
        (self, self.born(object, header))
    }

    /// A new `T` that is `padding` granules longer than its fields need.
    ///
    /// # Panics
    /// If it would take 32 KiB or more. [`MAX_PADDING`](super::MAX_PADDING) fits a record of 120 bytes.
    #[inline(always)]
    pub fn alloc_padded<T: Record>(&mut self, padding: usize) -> (&Self, Fresh<'_, 'h, B, T>) {
        let granules = const { record_shape::<T, Width<B>>().1 }.saturating_add(padding);
        let header = Header::record(granules, const { T::REFERENCES });
        let object = self.reserve(granules);
        (self, self.born(object, header))
    }

    /// Runs `make`, then allocates a `T`, and returns both objects. The first is rooted only if the
    /// allocation takes the slow path.
    #[inline(always)]
    pub fn alloc_after<T: Record, K>(
        &mut self,
        make: impl for<'m> FnOnce(&'m mut Self) -> Ref<'m, K>,
    ) -> (&Self, Fresh<'_, 'h, B, T>, Ref<'_, K>) {
        let (header, granules) = const { record_shape::<T, Width<B>>() };
        let made = make(self).object;
        let (object, made) = match self.thread.allocator.bump(granules) {
            Some(object) => (object, made),
            None => self.reserve_keeping(granules, made),
        };
        (self, self.born(object, header), Ref::new(made))
    }

    /// A new array of null references.
    ///
    /// # Panics
    /// If `length` is 2<sup>32</sup> or more.
    #[inline(always)]
    pub fn alloc_array<T>(&mut self, length: usize) -> (&Self, Fresh<'_, 'h, B, Array<T>>) {
        self.alloc_elements(length, Width::<B>::BYTES, true)
    }

    /// A new array of zeros.
    ///
    /// # Panics
    /// If `length` is 2<sup>32</sup> or more.
    #[inline(always)]
    pub fn alloc_scalars<S: Scalar>(&mut self, length: usize) -> (&Self, Fresh<'_, 'h, B, Scalars<S>>) {
        self.alloc_elements(length, S::Bits::BYTES, false)
    }

    #[inline(always)]
    fn alloc_elements<T>(
        &mut self,
        length: usize,
        element_bytes: usize,
        of_references: bool,
    ) -> (&Self, Fresh<'_, 'h, B, T>) {
        assert!(u32::try_from(length).is_ok(), "an array has fewer than 2^32 elements");
        let (header, granules) = Header::array::<Width<B>>(length, element_bytes, of_references);
        let object = self.reserve(granules);
        let fresh = self.born(object, header);
        fresh.put(object.offset() + Width::<B>::BYTES, Width::<B>::from_u64(length as u64));
        (self, fresh)
    }

    #[inline(always)]
    fn born<T>(&self, object: Object, header: Header) -> Fresh<'_, 'h, B, T> {
        let fresh = Fresh { mutator: self, arena: self.arena, object, of: PhantomData };
        fresh.put::<Width<B>>(object.offset(), header.bits());
        fresh
    }

    #[inline(always)]
    fn reserve(&mut self, granules: usize) -> Object {
        self.thread.allocator.bump(granules).unwrap_or_else(|| self.reserve_slowly(granules))
    }

    #[cold]
    #[inline(never)]
    fn reserve_slowly(&mut self, granules: usize) -> Object {
        self.in_runtime(|context| context.allocate(granules))
    }

    #[cold]
    #[inline(never)]
    fn reserve_keeping(&mut self, granules: usize, kept: Object) -> (Object, Object) {
        let root = self.root(Ref::<()>::new(kept));
        (self.reserve_slowly(granules), self.get(&root).object)
    }
}

/// A new object that no other thread can reach, so its stores are plain ones.
#[must_use = "publish it to get a reference"]
pub struct Fresh<'m, 'h, B: Barrier, T> {
    mutator: &'m Mutator<'h, B>,
    /// A copy, since the compiler cannot tell that a store into the heap leaves the mutator's alone.
    arena: Arena<B::Memory>,
    object: Object,
    of: PhantomData<*mut T>,
}

impl<'m, 'h, B: Barrier, T> Fresh<'m, 'h, B, T> {
    /// Initializes a reference field or array element.
    #[inline(always)]
    pub fn link<'r, P: RefPlace<T>>(self, place: P, value: impl Into<Option<Ref<'r, P::Target>>>) -> Self {
        let Mutator { barrier, local, .. } = self.mutator;
        let write = self.mutator.describe(self.object, place, raw(value), WriteKind::Store);
        barrier.initialize(local, write, || {
            self.put::<Width<B>>(write.slot.offset(), Word::from_u64(barrier.encode(write.value)))
        });
        self
    }

    /// Initializes a scalar field or array element.
    #[inline(always)]
    pub fn with<P: ScalarPlace<T>>(self, place: P, value: P::Value) -> Self {
        self.put(place.offset(&self.arena, self.object), value.to_word());
        self
    }

    /// Where the object lies.
    pub fn object(&self) -> Object {
        self.object
    }

    /// Ends initialization.
    #[inline(always)]
    pub fn publish(self) -> Ref<'m, T> {
        Ref::new(self.object)
    }

    /// Ends initialization, and roots the object.
    #[inline(always)]
    pub fn into_root(self) -> Root<'h, T> {
        self.mutator.root(self.publish())
    }

    #[inline(always)]
    fn put<W: Word>(&self, offset: usize, value: W) {
        // SAFETY: no reference to the object exists, and collectors read a buffer only once it is retired.
        unsafe { B::Memory::store_unshared(self.arena.cell::<W>(offset), value) }
    }
}

impl<B: Barrier, S: Scalar> Fresh<'_, '_, B, Scalars<S>> {
    /// Initializes every element from its index.
    #[inline(always)]
    pub fn fill(self, mut element: impl FnMut(usize) -> S) -> Self {
        let arena = self.arena;
        let cells = arena.cells::<S::Bits>(elements::<B::Memory>(self.object), arena.length(self.object));
        for (index, cell) in cells.iter().enumerate() {
            // SAFETY: as in `put`.
            unsafe { B::Memory::store_unshared(cell, element(index).to_word()) }
        }
        self
    }
}
