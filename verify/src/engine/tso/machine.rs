//! x86-TSO memory: each thread's stores wait in a first-in, first-out buffer that only it can read.
//!
//! The committed values live here. Real memory gets each store when it is issued, because by the time that
//! it is flushed the cell may have been freed.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::MAX_THREADS;
use super::search::Event;
use crate::engine::request::{Access, Caller, RealCell, Reply};
use crate::engine::world::{self, Debt};
use crate::engine::{Kind, Place, Step};

const _: () = assert!(cfg!(target_endian = "little"), "bytes are found in a word by shifting");

/// Some bytes of a granule, as a mask of their bits.
#[derive(Clone, Copy, Default)]
pub struct Bytes {
    pub granule: usize,
    pub mask: u64,
}

impl Bytes {
    pub fn overlap(self, other: Self) -> u64 {
        if self.granule == other.granule { self.mask & other.mask } else { 0 }
    }
}

/// Eight aligned bytes, so that accesses of any size meet.
#[derive(Default)]
struct Granule {
    address: usize,
    /// The bytes that have been accessed. The others may not even exist.
    known: u64,
    committed: u64,
    /// What the model left in real memory.
    left: u64,
}

pub struct Buffered {
    pub bytes: Bytes,
    /// The thread's last event before it issued the store.
    pub issued_after: Event,
    bits: u64,
    cell: RealCell,
    place: Place,
    location: Caller,
}

#[derive(Default)]
pub struct Machine {
    by_address: FxHashMap<usize, usize>,
    granules: Vec<Granule>,
    buffers: [VecDeque<Buffered>; MAX_THREADS],
}

fn blend(old: u64, new: u64, mask: u64) -> u64 {
    old & !mask | new & mask
}

impl Machine {
    pub fn clear(&mut self) {
        self.by_address.clear();
        self.granules.clear();
        self.buffers.iter_mut().for_each(VecDeque::clear);
    }

    /// Finds the bytes of a pending access, and takes their value from real memory if it is news.
    #[inline]
    pub fn locate(&mut self, access: &Access) -> Bytes {
        let (address, shift) = access.cell.granule();
        let index = *self.by_address.entry(address).or_insert_with(|| {
            self.granules.push(Granule { address, ..Granule::default() });
            self.granules.len() - 1
        });
        let bytes = Bytes { granule: index, mask: access.cell.mask() << shift };
        // SAFETY: the access is pending.
        let real = unsafe { access.cell.read() } << shift;
        let granule = &mut self.granules[index];
        if (real ^ granule.left) & granule.known & bytes.mask != 0 {
            // A new cell has been made at this address, and stores to the old one must not land in it.
            granule.known &= !bytes.mask;
            for store in self.buffers.iter_mut().flatten() {
                store.bytes.mask &= !store.bytes.overlap(bytes);
            }
        }
        granule.committed = blend(granule.committed, real, bytes.mask & !granule.known);
        granule.left = blend(granule.left, real, bytes.mask);
        granule.known |= bytes.mask;
        bytes
    }

    #[inline]
    pub fn load(&self, thread: usize, access: &Access, bytes: Bytes) -> Reply {
        let granule = &self.granules[bytes.granule];
        let forward = |seen, store: &Buffered| blend(seen, store.bits, store.bytes.overlap(bytes));
        let seen = self.buffers[thread].iter().fold(granule.committed, forward) & bytes.mask;
        let hides_store =
            |other: usize| self.buffers[other].iter().any(|store| store.bytes.overlap(bytes) != 0);
        let stale = seen != granule.left & bytes.mask
            && (0..MAX_THREADS).any(|other| other != thread && hides_store(other));
        Reply { value: seen >> access.cell.granule().1, stale, ..Reply::default() }
    }

    /// Puts a store in the thread's buffer.
    #[inline]
    pub fn issue(&mut self, thread: usize, access: &Access, bytes: Bytes, issued_after: Event) -> Reply {
        let bits = self.write_real(access, bytes, access.operation.operand());
        let Access { cell, place, location, .. } = *access;
        self.buffers[thread].push_back(Buffered { bytes, issued_after, bits, cell, place, location });
        Reply { buffered: true, ..Reply::default() }
    }

    /// A locked instruction, by a thread whose buffer is empty.
    pub fn locked(&mut self, access: &Access, bytes: Bytes) -> Reply {
        let value = (self.granules[bytes.granule].committed & bytes.mask) >> access.cell.granule().1;
        if let Some(new) = access.written(value) {
            let bits = self.write_real(access, bytes, new);
            self.commit(bytes, bits);
        }
        Reply { value, ..Reply::default() }
    }

    fn write_real(&mut self, access: &Access, bytes: Bytes, value: u64) -> u64 {
        // SAFETY: the access is pending.
        unsafe { access.cell.write(value) };
        let (granule, bits) = (&mut self.granules[bytes.granule], value << access.cell.granule().1);
        granule.left = blend(granule.left, bits, bytes.mask);
        bits
    }

    fn commit(&mut self, bytes: Bytes, bits: u64) {
        let granule = &mut self.granules[bytes.granule];
        granule.committed = blend(granule.committed, bits, bytes.mask);
    }

    pub fn oldest(&self, thread: usize) -> Option<&Buffered> {
        self.buffers[thread].front()
    }

    /// Commits a thread's oldest store.
    #[inline]
    pub fn flush(&mut self, thread: usize) {
        let store = self.buffers[thread].pop_front().expect("only a buffer with a store is scheduled");
        self.commit(store.bytes, store.bits);
        world::with(|world| {
            world.thread = thread;
            world.log(|| Step {
                place: store.place,
                bytes: store.cell.bytes,
                written: Some(store.bits >> store.cell.granule().1),
                ..Step::new(Kind::Flush, store.location)
            });
        });
    }

    /// Hands memory back to a lone thread. Real memory is wrong where two stores were flushed in another
    /// order than they were issued.
    pub fn write_back(&mut self) {
        for granule in self.granules.iter().filter(|granule| granule.left != granule.committed) {
            let pairs = granule.left.to_le_bytes().into_iter().zip(granule.committed.to_le_bytes());
            for (address, (left, owed)) in (granule.address..).zip(pairs).filter(|(_, (a, b))| a != b) {
                world::with(|world| {
                    world.owe(Debt { address, left, owed });
                    if let Place::Mapped { .. } = world.place(address) {
                        // SAFETY: the world lists only mappings that have not been dropped.
                        unsafe { world.settle(RealCell { address, bytes: 1 }) };
                    }
                });
            }
        }
        self.clear();
    }
}
