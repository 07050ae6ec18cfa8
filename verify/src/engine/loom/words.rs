//! Cells as loom atomics, with the remedies that make loom's search find what it should.
//!
//! A loom atomic must exist before the threads that share it, so cells are bound to a pool as they are
//! met. The atomic holds not the value but a ticket that names the store, and the value is kept here.
//! So it needs no initial value, any update is one swap, and a stale load is known for what it is.

use std::cell::RefCell;

use ::loom::sync::atomic::AtomicU32;
use gclab_runtime::memory::Ordering::Relaxed;
use rustc_hash::FxHashMap;

use crate::engine::request::{Access, Operation, RealCell, Reply};
use crate::engine::world::{self, Stopped};

pub type Ticket = u32;

/// No atomic ever holds this.
const NEVER: Ticket = Ticket::MAX;

struct Word {
    ticket: AtomicU32,
    /// loom remembers only the last access to an atomic, so a thread's own load hides another thread's from
    /// the store that follows it. A failing compare-and-swap on the shadow conflicts with every other, and
    /// orders nothing.
    shadow: AtomicU32,
}

#[derive(Default)]
struct Ledger {
    /// The cells in each aligned eight bytes, and their words.
    bound: FxHashMap<usize, Vec<(RealCell, usize)>>,
    /// The newest store to each word that has been bound.
    newest: Vec<Ticket>,
    /// By ticket. A word's first ticket is its index.
    values: Vec<u64>,
}

pub struct Words {
    pool: Vec<Word>,
    /// Whether stores hide accesses too, as they do among three threads.
    shadow_all: bool,
    ledger: RefCell<Ledger>,
}

impl Words {
    pub fn new(count: usize, shadow_all: bool) -> Self {
        let word = |index| Word { ticket: AtomicU32::new(index as Ticket), shadow: AtomicU32::new(0) };
        let ledger = Ledger { values: vec![0; count], ..Ledger::default() };
        Self { pool: (0..count).map(word).collect(), shadow_all, ledger: ledger.into() }
    }

    /// For when there is one thread again, and real memory is all there is.
    pub fn unbind(&self) {
        self.ledger.borrow_mut().bound.clear();
    }

    /// The word for a pending access, or `None` if the pool has run out.
    pub fn bind(&self, access: &Access) -> Result<Option<usize>, Stopped> {
        let Ledger { bound, newest, values } = &mut *self.ledger.borrow_mut();
        let cell = access.cell;
        // SAFETY: the access is pending.
        let real = unsafe { cell.read() };
        let neighbours = bound.entry(cell.granule().0).or_default();
        let overlaps = |&(other, _): &(RealCell, usize)| {
            other.address < cell.address + cell.bytes && cell.address < other.address + other.bytes
        };
        if let Some(position) = neighbours.iter().position(overlaps) {
            let (other, word) = neighbours[position];
            if other != cell {
                let at = access.location;
                return Err(world::incomplete(format!(
                    "loom cannot model memory accessed at two sizes, as at {at}"
                )));
            }
            if values[newest[word] as usize] == real {
                return Ok(Some(word));
            }
            // A new cell has been made at this address.
            neighbours.swap_remove(position);
        }
        let word = newest.len();
        Ok((word < self.pool.len()).then(|| {
            neighbours.push((cell, word));
            newest.push(word as Ticket);
            values[word] = real;
            word
        }))
    }

    /// Makes an access, during which other threads may run, and returns the store that it read.
    pub fn access(&self, index: usize, access: &Access) -> Result<(Reply, Ticket), Stopped> {
        let (word, mine) = (&self.pool[index], self.new_ticket());
        if self.shadow_all || matches!(access.operation, Operation::Load) {
            _ = word.shadow.compare_exchange(NEVER, NEVER, Relaxed, Relaxed);
        }
        let read = match access.operation {
            Operation::Load => word.ticket.load(access.order),
            // A store is a swap too, because loom's updates are not atomic against its stores.
            Operation::Store(_) | Operation::Update(..) => word.ticket.swap(mine, access.order),
            Operation::CompareExchange { expected, .. } => {
                self.compare_exchange(index, expected, mine, access)
            }
        };
        world::check()?;
        let Ledger { newest, values, .. } = &mut *self.ledger.borrow_mut();
        let reply = Reply { value: values[read as usize], stale: read != newest[index], ..Reply::default() };
        if let Some(written) = access.written(reply.value) {
            assert!(!reply.stale, "loom let an update read an old store");
            (newest[index], values[mine as usize]) = (mine, written);
            // SAFETY: the access is pending.
            unsafe { access.cell.write(written) };
        }
        Ok((reply, read))
    }

    fn new_ticket(&self) -> Ticket {
        let values = &mut self.ledger.borrow_mut().values;
        values.push(0);
        values.len() as Ticket - 1
    }

    /// Compares values by way of tickets. It tries again if another thread stored the expected value meanwhile.
    fn compare_exchange(&self, index: usize, expected: u64, mine: Ticket, access: &Access) -> Ticket {
        let matches = |ticket: Ticket| self.ledger.borrow().values[ticket as usize] == expected;
        loop {
            let newest = self.ledger.borrow().newest[index];
            let guess = if matches(newest) { newest } else { NEVER };
            match self.pool[index].ticket.compare_exchange(guess, mine, access.order, access.failure) {
                Err(found) if matches(found) && world::check().is_ok() => {}
                Ok(found) | Err(found) => return found,
            }
        }
    }
}
