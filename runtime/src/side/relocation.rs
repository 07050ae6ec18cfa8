//! Objects that move while mutators run, as a collector and its load barrier both see it.

use super::{Shared, Table};
use crate::address::Object;
use crate::collector::Buffer;
use crate::colored::{GoodColor, PointerColor};
use crate::memory::Ordering::Relaxed;
use crate::memory::{Atomic, Memory};
use crate::setup::Setup;

/// The slow path of a load barrier, which is the collector's. It never waits for a safepoint.
pub trait Relocator: Send + Sync {
    /// Where an object of a condemned region lives from now on. If no thread has moved it yet, the caller
    /// does, into its own buffer of `copies`.
    fn current(&self, object: Object, copies: &mut Buffer) -> Object;

    /// Takes back a mutator's buffer of copies.
    fn retire(&self, copies: Buffer);
}

/// The state of relocation. The phase changes only in pauses, so its accesses can be relaxed.
#[derive(Clone, Copy)]
pub struct Relocation<M> {
    good_color: Shared<Atomic<M, u8>>,
    has_old_copies: Shared<Atomic<M, u8>>,
    condemned: Table<M, u8>,
    relocator: Shared<Box<dyn Relocator>>,
}

impl<M: Memory> Relocation<M> {
    /// For regions of that size, of which none is condemned.
    pub fn new(setup: &mut Setup<'_, M>, region_bytes: usize, relocator: impl Relocator + 'static) -> Self {
        Self {
            good_color: setup.atomic(),
            has_old_copies: setup.atomic(),
            condemned: setup.table("condemned regions", region_bytes),
            relocator: setup.share(Box::new(relocator)),
        }
    }

    /// For colored pointers: the color of those that need no work.
    #[track_caller]
    pub fn good_color(&self) -> GoodColor<M> {
        GoodColor::new(match self.good_color.load(Relaxed) {
            0 => PointerColor::Remapped,
            1 => PointerColor::MarkedEven,
            _ => PointerColor::MarkedOdd,
        })
    }

    /// Changes that, in a pause.
    #[track_caller]
    pub fn set_good_color(&self, color: PointerColor) {
        self.good_color.store(color as u8, Relaxed);
    }

    /// For plain pointers: whether a slot may refer to the old copy of an object.
    #[track_caller]
    pub fn has_old_copies(&self) -> bool {
        self.has_old_copies.load(Relaxed) != 0
    }

    /// Changes that, in a pause.
    #[track_caller]
    pub fn set_has_old_copies(&self, has_old_copies: bool) {
        self.has_old_copies.store(has_old_copies.into(), Relaxed);
    }

    /// Whether the last relocation takes the objects of this one's region.
    #[inline(always)]
    #[track_caller]
    pub fn is_condemned(&self, object: Object) -> bool {
        self.condemned.at(object).load(Relaxed) != 0
    }

    /// Changes that, in a phase in which no barrier asks.
    #[track_caller]
    pub fn set_condemned(&self, region: usize, is_condemned: bool) {
        self.condemned.entry(region).store(is_condemned.into(), Relaxed);
    }

    /// See [`Relocator::current`].
    #[inline]
    pub fn current(&self, object: Object, copies: &CopyBuffer) -> Object {
        self.relocator.current(object, &mut copies.0.borrow_mut())
    }

    /// Gives a thread's buffer back. A load barrier does that whenever it is flushed.
    pub fn retire(&self, copies: &CopyBuffer) {
        let buffer = copies.0.take();
        if !buffer.area.is_empty() {
            self.relocator.retire(buffer);
        }
    }
}

/// Where one mutator puts the objects that it moves.
#[derive(Default)]
pub struct CopyBuffer(std::cell::RefCell<Buffer>);
