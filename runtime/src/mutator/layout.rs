//! The types of objects, and where their fields lie.

use std::marker::PhantomData;

use crate::address::{GRANULE, Object, Position, Slot};
use crate::arena::Arena;
use crate::header::Header;
use crate::memory::{Memory, Word};

/// Declares types of heap object, each with a constant per field.
///
/// ```
/// gclab_runtime::object! {
///     /// A list of weighted labels.
///     pub struct Node {
///         references { NEXT: Node, LABEL: gclab_runtime::mutator::Scalars<u8> }
///         scalars { WEIGHT: f64 }
///     }
/// }
/// ```
#[macro_export]
macro_rules! object {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            references { $($reference:ident: $target:ty),* $(,)? }
            scalars { $($scalar:ident: $number:ty),* $(,)? }
        }
    )*) => {$(
        $(#[$attribute])*
        $visibility enum $name {}

        #[allow(dead_code, missing_docs, non_camel_case_types, clippy::upper_case_acronyms)]
        const _: () = {
            use $crate::mutator as __gclab;
            enum __Reference { $($reference,)* __Count }
            enum __Scalar { $($scalar,)* __Count }

            impl __gclab::Record for $name {
                const REFERENCES: usize = __Reference::__Count as usize;
                const SCALAR_BYTES: &[usize] = &[$(::core::mem::size_of::<$number>()),*];
            }

            impl $name {
                $(
                    // SAFETY: each index is given to one field, with one type.
                    $visibility const $reference: __gclab::Field<Self, $target> =
                        unsafe { __gclab::Field::new(__Reference::$reference as usize) };
                )*
                $(
                    $visibility const $scalar: __gclab::ScalarField<Self, $number> =
                        __gclab::ScalarField::new(__Scalar::$scalar as usize);
                )*
            }
        };
    )*};
}

/// A type of object with fixed fields. Implement it with [`object!`](crate::object).
pub trait Record: 'static {
    /// How many reference fields it has.
    const REFERENCES: usize;
    /// The size of each scalar field.
    const SCALAR_BYTES: &[usize];
}

/// The most granules of padding that any small record can have.
pub const MAX_PADDING: usize = 4080;

/// Where the first `count` scalars of `O` end, given slots of `word` bytes.
const fn scalars_end<O: Record>(word: usize, count: usize) -> usize {
    let mut end = (1 + O::REFERENCES) * word;
    let mut index = 0;
    while index < count {
        assert!(matches!(O::SCALAR_BYTES[index], 1 | 2 | 4 | 8), "a scalar field is a number");
        end = end.next_multiple_of(O::SCALAR_BYTES[index]) + O::SCALAR_BYTES[index];
        index += 1;
    }
    end
}

/// The header and size of an `O`.
pub(super) const fn record_shape<O: Record, W: Word>() -> (Header, usize) {
    let granules = scalars_end::<O>(W::BYTES, O::SCALAR_BYTES.len()).div_ceil(GRANULE);
    (Header::record(granules, O::REFERENCES), granules)
}

/// The type of an array of references to `T`.
pub struct Array<T>(PhantomData<T>);

/// The type of an array of references to its own type. It converts to and from `Array<Nest>`.
pub enum Nest {}

/// The type of an array of the number `S`.
pub struct Scalars<S>(PhantomData<S>);

/// A field of `O` that refers to a `T`.
pub struct Field<O, T>(usize, Invariant<(O, T)>);

/// Keeps a type from being exchanged for a subtype, without owning one.
type Invariant<T> = PhantomData<fn(T) -> T>;

impl<O: Record, T> Field<O, T> {
    /// # Safety
    /// No other field of `O` may have this index and another `T`.
    #[doc(hidden)]
    pub const unsafe fn new(index: usize) -> Self {
        assert!(index < O::REFERENCES);
        Self(index, PhantomData)
    }
}

/// A field of `O` that holds the number `S`.
pub struct ScalarField<O, S> {
    narrow_offset: usize,
    wide_offset: usize,
    types: Invariant<(O, S)>,
}

impl<O: Record, S: Scalar> ScalarField<O, S> {
    #[doc(hidden)]
    pub const fn new(index: usize) -> Self {
        let bytes = S::Bits::BYTES;
        assert!(O::SCALAR_BYTES[index] == bytes);
        let (narrow_end, wide_end) = (scalars_end::<O>(4, index + 1), scalars_end::<O>(8, index + 1));
        Self { narrow_offset: narrow_end - bytes, wide_offset: wide_end - bytes, types: PhantomData }
    }
}

impl<O, T> Clone for Field<O, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<O, T> Copy for Field<O, T> {}

impl<O, S> Clone for ScalarField<O, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<O, S> Copy for ScalarField<O, S> {}

mod sealed {
    /// Keeps workloads from implementing the traits below, whose methods would give them an arena.
    pub trait Sealed {}
}

impl sealed::Sealed for usize {}
impl<O, T> sealed::Sealed for Field<O, T> {}
impl<O, S> sealed::Sealed for ScalarField<O, S> {}

/// A reference slot of an `O`: a [`Field`], or an index into an [`Array`].
pub trait RefPlace<O>: sealed::Sealed + Copy {
    /// What it refers to.
    type Target;

    #[doc(hidden)]
    #[track_caller]
    fn slot<M: Memory>(self, arena: &Arena<M>, holder: Object) -> Slot;
}

impl<O, T> RefPlace<O> for Field<O, T> {
    type Target = T;

    #[inline(always)]
    fn slot<M: Memory>(self, _: &Arena<M>, holder: Object) -> Slot {
        Slot(holder.offset() + (1 + self.0) * M::Width::BYTES)
    }
}

impl<T> RefPlace<Array<T>> for usize {
    type Target = T;

    #[inline(always)]
    fn slot<M: Memory>(self, arena: &Arena<M>, array: Object) -> Slot {
        Slot(elements::<M>(array) + in_bounds(self, arena.length(array)) * M::Width::BYTES)
    }
}

/// A number in an `O`: a [`ScalarField`], or an index into [`Scalars`].
pub trait ScalarPlace<O>: sealed::Sealed + Copy {
    /// Its type.
    type Value: Scalar;

    #[doc(hidden)]
    #[track_caller]
    fn offset<M: Memory>(self, arena: &Arena<M>, holder: Object) -> usize;
}

impl<O, S: Scalar> ScalarPlace<O> for ScalarField<O, S> {
    type Value = S;

    #[inline(always)]
    fn offset<M: Memory>(self, _: &Arena<M>, holder: Object) -> usize {
        holder.offset() + if M::Width::BYTES == 4 { self.narrow_offset } else { self.wide_offset }
    }
}

impl<S: Scalar> ScalarPlace<Scalars<S>> for usize {
    type Value = S;

    #[inline(always)]
    fn offset<M: Memory>(self, arena: &Arena<M>, array: Object) -> usize {
        elements::<M>(array) + in_bounds(self, arena.length(array)) * S::Bits::BYTES
    }
}

/// An [`Array`] or [`Scalars`].
pub trait Indexed: sealed::Sealed {
    #[doc(hidden)]
    fn element_bytes(slot_bytes: usize) -> usize;
}

impl<T> sealed::Sealed for Array<T> {}
impl<S> sealed::Sealed for Scalars<S> {}

impl<T> Indexed for Array<T> {
    fn element_bytes(slot_bytes: usize) -> usize {
        slot_bytes
    }
}

impl<S: Scalar> Indexed for Scalars<S> {
    fn element_bytes(_: usize) -> usize {
        S::Bits::BYTES
    }
}

/// The offset of an array's first element.
#[inline(always)]
pub(super) fn elements<M: Memory>(array: Object) -> usize {
    array.offset() + 2 * M::Width::BYTES
}

#[inline(always)]
#[track_caller]
fn in_bounds(index: usize, length: usize) -> usize {
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn out_of_bounds(index: usize, length: usize) -> ! {
        panic!("index {index} is outside an array of length {length}")
    }
    if index < length { index } else { out_of_bounds(index, length) }
}

/// A number that an object can hold.
pub trait Scalar: sealed::Sealed + Copy + 'static {
    /// The unsigned integer of its size.
    type Bits: Word;

    #[doc(hidden)]
    fn to_word(self) -> Self::Bits;
    #[doc(hidden)]
    fn from_word(bits: Self::Bits) -> Self;
}

macro_rules! scalars {
    ($($number:ty: $bits:ty),*) => {$(
        impl sealed::Sealed for $number {}

        impl Scalar for $number {
            type Bits = $bits;

            #[inline(always)]
            fn to_word(self) -> $bits {
                <$bits>::from_ne_bytes(self.to_ne_bytes())
            }

            #[inline(always)]
            fn from_word(bits: $bits) -> Self {
                Self::from_ne_bytes(bits.to_ne_bytes())
            }
        }
    )*};
}

scalars!(u8: u8, i8: u8, u16: u16, i16: u16, u32: u32, i32: u32, f32: u32, u64: u64, i64: u64, f64: u64);
