//! What a model thread asks of an engine, and what it is told.

use std::panic::Location;

use gclab_runtime::memory::{Ordering, Update, Word};

use super::fiber::Job;
use super::{Kind, Place, Step};

pub type Caller = &'static Location<'static>;

#[derive(Clone, Copy)]
pub enum Request {
    Access(Access),
    Fence(Ordering),
    /// Enter the monitor with this number.
    Lock(usize, Caller),
    /// Leave it, by [`Kind::Unlock`], [`Kind::Signal`] or [`Kind::Wait`].
    Unlock(usize, Kind),
    /// Start a thread for each job.
    Fork(*const [Job]),
    /// Wait for the threads of the latest fork.
    Join,
    /// The thread has ended.
    Exit,
    /// The execution is over, and this thread cannot unwind until another has.
    Stall,
}

#[derive(Clone, Copy, Default)]
pub struct Reply {
    /// What an access read.
    pub value: u64,
    pub stale: bool,
    pub buffered: bool,
    /// The execution is over, and the thread must unwind.
    pub abandon: bool,
}

#[derive(Clone, Copy)]
pub enum Operation {
    Load,
    Store(u64),
    Update(Update, u64),
    CompareExchange { expected: u64, value: u64 },
}

impl Operation {
    pub fn kind(self) -> Kind {
        match self {
            Self::Load => Kind::Load,
            Self::Store(_) => Kind::Store,
            Self::Update(..) => Kind::Update,
            Self::CompareExchange { .. } => Kind::CompareExchange,
        }
    }

    pub fn operand(self) -> u64 {
        match self {
            Self::Load => 0,
            Self::Store(value) | Self::Update(_, value) | Self::CompareExchange { value, .. } => value,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Access {
    pub cell: RealCell,
    pub operation: Operation,
    pub order: Ordering,
    /// The ordering of a compare-and-swap that fails.
    pub failure: Ordering,
    pub place: Place,
    pub location: Caller,
}

impl Access {
    /// What the access writes if it finds `old`.
    pub fn written(&self, old: u64) -> Option<u64> {
        let new = match self.operation {
            Operation::Load => return None,
            Operation::Store(value) | Operation::Update(Update::Swap, value) => value,
            Operation::Update(Update::Add, value) => old.wrapping_add(value),
            Operation::Update(Update::Or, bits) => old | bits,
            Operation::Update(Update::And, bits) => old & bits,
            Operation::CompareExchange { expected, value } => (old == expected).then_some(value)?,
        };
        Some(new & self.cell.mask())
    }

    pub fn step(&self, reply: Reply) -> Step {
        let (kind, written) = (self.operation.kind(), self.written(reply.value));
        let failed = kind == Kind::CompareExchange && written.is_none();
        Step {
            place: self.place,
            bytes: self.cell.bytes,
            read: (kind != Kind::Store).then_some(reply.value),
            written,
            order: Some(if failed { self.failure } else { self.order }),
            stale: reply.stale,
            buffered: reply.buffered,
            ..Step::new(kind, self.location)
        }
    }
}

/// An atomic in the process's own memory. A model is not told when one is freed, so it may touch one
/// only while a thread's access to it is pending.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct RealCell {
    pub address: usize,
    pub bytes: usize,
}

impl RealCell {
    pub fn of<W: Word>(cell: &W::Cell) -> Self {
        Self { address: std::ptr::from_ref(cell).expose_provenance(), bytes: W::BYTES }
    }

    /// The bits that a value of this size has.
    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - 8 * self.bytes)
    }

    /// The aligned eight bytes that hold the cell, and the cell's first bit in them.
    pub fn granule(self) -> (usize, usize) {
        (self.address & !7, self.address % 8 * 8)
    }

    /// # Safety
    /// The cell must not have been freed.
    pub unsafe fn read(self) -> u64 {
        // SAFETY: the caller's promise, and each arm has the cell's size.
        unsafe {
            match self.bytes {
                1 => u8::raw_load(self.get::<u8>(), Ordering::Relaxed).into(),
                2 => u16::raw_load(self.get::<u16>(), Ordering::Relaxed).into(),
                4 => u32::raw_load(self.get::<u32>(), Ordering::Relaxed).into(),
                _ => u64::raw_load(self.get::<u64>(), Ordering::Relaxed),
            }
        }
    }

    /// # Safety
    /// The cell must not have been freed.
    pub unsafe fn write(self, value: u64) {
        // SAFETY: the caller's promise, and each arm has the cell's size.
        unsafe {
            match self.bytes {
                1 => u8::raw_store(self.get::<u8>(), value as u8, Ordering::Relaxed),
                2 => u16::raw_store(self.get::<u16>(), value as u16, Ordering::Relaxed),
                4 => u32::raw_store(self.get::<u32>(), value as u32, Ordering::Relaxed),
                _ => u64::raw_store(self.get::<u64>(), value, Ordering::Relaxed),
            }
        }
    }

    unsafe fn get<'a, W: Word>(self) -> &'a W::Cell {
        // SAFETY: the address came from a reference to a cell, which the caller says is still there.
        unsafe { &*std::ptr::with_exposed_provenance(self.address) }
    }
}
