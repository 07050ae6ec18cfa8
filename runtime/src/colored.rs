//! Colored pointers: a slot's top two bits say in which phase it was last known to be right.

use std::marker::PhantomData;

use crate::address::Object;
use crate::memory::{Memory, Word};

/// What a colored pointer is known to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PointerColor {
    /// Right since the last relocation began. Such a pointer has the bits of a plain one.
    Remapped,
    /// Seen by an even marking.
    MarkedEven,
    /// Seen by an odd marking.
    MarkedOdd,
}

/// The color that pointers have in the present phase, ready to be combined with a slot's bits.
#[derive(Clone, Copy)]
pub struct GoodColor<M>(u64, PhantomData<M>);

/// What a slot's bits mean under some [`GoodColor`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pointer {
    /// Null, or a pointer of the good color.
    Good(Option<Object>),
    /// The address is right, but the marking in progress has not seen it.
    Unmarked(Object),
    /// The address is from before the last relocation began.
    Stale(Object),
}

impl<M: Memory> GoodColor<M> {
    const SHIFT: usize = 8 * M::Width::BYTES - 2;
    const ADDRESS: u64 = (1 << Self::SHIFT) - 1;

    /// That color as the good one.
    #[inline(always)]
    pub fn new(color: PointerColor) -> Self {
        Self((color as u64) << Self::SHIFT, PhantomData)
    }

    /// Whether it is one of the marked colors.
    #[inline(always)]
    pub fn is_marked(self) -> bool {
        self.0 != 0
    }

    /// The bits of a good pointer. Null has no color.
    #[inline(always)]
    pub fn encode(self, object: Option<Object>) -> u64 {
        object.map_or(0, |object| Object::encode::<u64>(Some(object)) | self.0)
    }

    /// The object of a good pointer that is not null, by a single test.
    #[inline(always)]
    pub fn target(self, bits: u64) -> Option<Object> {
        let address = bits ^ self.0;
        if address.wrapping_sub(1) < Self::ADDRESS { Object::decode(address) } else { None }
    }

    /// What `bits` mean.
    #[inline(always)]
    pub fn decode(self, bits: u64) -> Pointer {
        match (Object::decode(bits & Self::ADDRESS), bits & !Self::ADDRESS) {
            (Some(object), 0) if self.is_marked() => Pointer::Unmarked(object),
            (Some(object), color) if color != self.0 => Pointer::Stale(object),
            (object, _) => Pointer::Good(object),
        }
    }
}
