//! Places in a heap. All are offsets from its base, so a 32-bit reference needs no decoding: the
//! processor's addressing mode does it.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::ops::{Add, Sub};

use crate::memory::{Memory, Word};

/// Objects are aligned to, and measured in, granules of this many bytes.
pub const GRANULE: usize = 8;

/// Anything that lies at some byte of the heap.
pub trait Position: Copy {
    /// Bytes from the heap's base.
    fn offset(self) -> usize;

    /// The granule that holds it.
    #[inline(always)]
    fn address(self) -> Address {
        Address(self.offset() / GRANULE)
    }
}

/// A granule's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub usize);

impl Position for Address {
    #[inline(always)]
    fn offset(self) -> usize {
        self.0 * GRANULE
    }

    #[inline(always)]
    fn address(self) -> Address {
        self
    }
}

impl Add<usize> for Address {
    type Output = Self;

    #[inline(always)]
    fn add(self, granules: usize) -> Self {
        Self(self.0 + granules)
    }
}

impl Sub for Address {
    type Output = usize;

    #[inline(always)]
    fn sub(self, lower: Self) -> usize {
        self.0 - lower.0
    }
}

/// The address of an object's header. Granule zero is never used, and stands for null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Object(pub(crate) NonZeroUsize);

impl Object {
    /// The object that starts at `address`, which is not granule zero.
    #[inline(always)]
    pub fn at(address: Address) -> Self {
        Self(NonZeroUsize::new(address.0).expect("no object lies at null"))
    }

    /// What a slot's bits refer to.
    #[inline(always)]
    pub fn decode(bits: impl Word) -> Option<Self> {
        NonZeroUsize::new(bits.to_u64() as usize).map(Self)
    }

    /// The bits of a slot that refers to `object`.
    #[inline(always)]
    pub fn encode<W: Word>(object: Option<Self>) -> W {
        W::from_u64(object.map_or(0, |object| object.0.get() as u64))
    }
}

impl Position for Object {
    #[inline(always)]
    fn offset(self) -> usize {
        self.0.get() * GRANULE
    }

    #[inline(always)]
    fn address(self) -> Address {
        Address(self.0.get())
    }
}

impl fmt::Display for Object {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:#x}", self.offset())
    }
}

/// A word of an object that holds a reference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub(crate) usize);

impl Slot {
    /// This slot of `object`, in its `copy`.
    #[inline(always)]
    #[must_use]
    pub fn moved(self, object: Object, copy: Object) -> Self {
        Self(self.0 - object.offset() + copy.offset())
    }
}

impl Position for Slot {
    #[inline(always)]
    fn offset(self) -> usize {
        self.0
    }
}

/// Consecutive slots.
#[derive(Clone, Copy)]
pub struct Slots<M> {
    start: usize,
    end: usize,
    memory: PhantomData<M>,
}

impl<M: Memory> Slots<M> {
    const STEP: usize = M::Width::BYTES;

    #[inline(always)]
    pub(crate) fn new(first: Slot, count: usize) -> Self {
        Self { start: first.0, end: first.0 + count * Self::STEP, memory: PhantomData }
    }

    /// How many there are.
    #[inline(always)]
    pub fn len(self) -> usize {
        (self.end - self.start) / Self::STEP
    }

    /// Whether there are none.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// Each slot, in address order.
    #[inline(always)]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = Slot> + ExactSizeIterator {
        (0..self.len()).map(move |index| Slot(self.start + index * Self::STEP))
    }

    /// The first `count` slots, or all if there are fewer, and the rest.
    #[inline(always)]
    pub fn split(self, count: usize) -> (Self, Self) {
        let middle = self.end.min(self.start + count * Self::STEP);
        (Self { end: middle, ..self }, Self { start: middle, ..self })
    }

    /// Those that lie in `area`.
    #[inline(always)]
    pub fn within(self, area: Area) -> Self {
        let start = self.start.max(area.start.offset());
        Self { start, end: self.end.min(area.end.offset()).max(start), ..self }
    }

    /// The granules that they touch.
    #[inline(always)]
    pub fn area(self) -> Area {
        Area { start: Address(self.start / GRANULE), end: Address(self.end.div_ceil(GRANULE)) }
    }
}

/// A half-open range of granules.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Area {
    /// The first granule.
    pub start: Address,
    /// The granule after the last.
    pub end: Address,
}

impl Area {
    /// The area of that many granules from `start`.
    #[inline(always)]
    pub fn new(start: Address, granules: usize) -> Self {
        Self { start, end: start + granules }
    }

    /// Its size in granules.
    #[inline(always)]
    pub fn granules(self) -> usize {
        self.end - self.start
    }

    /// Its size in bytes.
    #[inline(always)]
    pub fn bytes(self) -> usize {
        self.granules() * GRANULE
    }

    /// Whether it has no granule.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// Whether `position` lies in it.
    #[inline(always)]
    pub fn contains(self, position: impl Position) -> bool {
        position.address().0.wrapping_sub(self.start.0) < self.granules()
    }

    /// The first `granules`, or all if there are fewer, and the rest.
    #[inline(always)]
    pub fn split(self, granules: usize) -> (Self, Self) {
        let middle = self.end.min(self.start + granules);
        (Self { end: middle, ..self }, Self { start: middle, ..self })
    }

    /// The part that also lies in `other`.
    #[inline(always)]
    pub fn within(self, other: Self) -> Self {
        let start = self.start.max(other.start);
        Self { start, end: self.end.min(other.end).max(start) }
    }
}
