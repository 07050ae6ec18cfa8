//! The one word at the start of every object, which is all that a collector needs to scan it.
//!
//! ```text
//! record   header | references ... | scalars ...
//! array    header | length | elements ...
//!
//! bit      31..20     19..8        7      6       5..2   1      0
//! header   granules   references   long   array   age    kept   0
//! moved    the copy's address                                   1
//! ```
//!
//! An array too long for those fields is `long`: they then hold its element size and whether its
//! elements are references. Header, length and references all have the heap's slot width.

use crate::address::{GRANULE, Object};
use crate::memory::{Width, Word};

const FORWARDED: u64 = 1;
const KEPT: u64 = 1 << 1;
const AGE_SHIFT: u32 = 2;
const ARRAY_SHIFT: u32 = 6;
const LONG: u64 = 1 << 7;
const REFERENCES_SHIFT: u32 = 8;
const GRANULES_SHIFT: u32 = 20;
const FIELD_MAX: usize = (1 << 12) - 1;

/// An object's header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header(u64);

impl Header {
    /// The greatest age that a header can hold.
    pub const MAX_AGE: usize = 15;

    const fn pack(granules: usize, references: usize, flags: u64) -> Self {
        Self((granules as u64) << GRANULES_SHIFT | (references as u64) << REFERENCES_SHIFT | flags)
    }

    #[inline(always)]
    pub(crate) const fn record(granules: usize, references: usize) -> Self {
        assert!(granules <= FIELD_MAX && references <= FIELD_MAX, "too many fields: use an array");
        Self::pack(granules, references, 0)
    }

    /// The header and size of an array.
    #[inline(always)]
    pub(crate) fn array<W: Width>(length: usize, element_bytes: usize, of_references: bool) -> (Self, usize) {
        let granules = array_granules::<W>(length, element_bytes);
        let references = if of_references { length } else { 0 };
        if granules <= FIELD_MAX && references <= FIELD_MAX {
            (Self::pack(granules, references, 1 << ARRAY_SHIFT), granules)
        } else {
            (Self::pack(element_bytes, usize::from(of_references), 1 << ARRAY_SHIFT | LONG), granules)
        }
    }

    /// The header of an object that has moved to `copy`.
    #[inline(always)]
    pub fn forwarding_to(copy: Object) -> Self {
        Self(Object::encode::<u64>(Some(copy)) << 1 | FORWARDED)
    }

    /// The header that these bits are.
    #[inline(always)]
    pub fn from_bits(bits: impl Word) -> Self {
        Self(bits.to_u64())
    }

    /// Its bits.
    #[inline(always)]
    pub fn bits<W: Width>(self) -> W {
        W::from_u64(self.0)
    }

    /// Where the object has moved, if it has. No other query makes sense on such a header.
    #[inline(always)]
    pub fn forwardee(self) -> Option<Object> {
        if self.0 & FORWARDED == 0 { None } else { Object::decode(self.0 >> 1) }
    }

    /// Whether a copying collection left the object in place, for want of room.
    #[inline(always)]
    pub fn is_kept(self) -> bool {
        self.0 & KEPT != 0
    }

    /// This header, kept or not.
    #[inline(always)]
    #[must_use]
    pub fn with_kept(self, kept: bool) -> Self {
        Self(self.0 & !KEPT | if kept { KEPT } else { 0 })
    }

    /// How many young collections the object has survived.
    #[inline(always)]
    pub fn age(self) -> usize {
        (self.0 >> AGE_SHIFT) as usize & Self::MAX_AGE
    }

    /// This header, one collection older. Its age must be below [`Header::MAX_AGE`].
    #[inline(always)]
    #[must_use]
    pub fn older(self) -> Self {
        Self(self.0 + (1 << AGE_SHIFT))
    }

    /// Whether the object may have reference slots.
    #[inline(always)]
    pub fn has_references(self) -> bool {
        self.references_field() != 0
    }

    /// Whether the object is an array.
    #[inline(always)]
    pub fn is_array(self) -> bool {
        self.0 >> ARRAY_SHIFT & 1 != 0
    }

    /// The object's size. `length` is asked only of a long array.
    #[inline(always)]
    pub(crate) fn granules<W: Width>(self, length: impl FnOnce() -> usize) -> usize {
        let field = (self.0 >> GRANULES_SHIFT) as usize;
        if self.0 & LONG == 0 { field } else { array_granules::<W>(length(), field) }
    }

    /// How many reference slots the object has. `length` is asked only of a long array.
    #[inline(always)]
    pub(crate) fn references(self, length: impl FnOnce() -> usize) -> usize {
        if self.0 & LONG == 0 { self.references_field() } else { self.references_field() * length() }
    }

    #[inline(always)]
    fn references_field(self) -> usize {
        (self.0 >> REFERENCES_SHIFT) as usize & FIELD_MAX
    }
}

#[inline(always)]
fn array_granules<W: Width>(length: usize, element_bytes: usize) -> usize {
    (2 * W::BYTES + length * element_bytes).div_ceil(GRANULE)
}
