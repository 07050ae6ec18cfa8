//! Random small programs, and how an engine runs one.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicU64;

use gclab_runtime::memory::Ordering::{Relaxed, SeqCst};
use gclab_runtime::memory::{Mapping, Monitor, Update, Word};
use gclab_verify::engine::{Engine, Limits, Outcome};

pub const BYTES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cell {
    pub offset: usize,
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Load,
    Store(u64),
    Swap(u64),
    Add(u64),
    Cas(u64, u64),
}

#[derive(Clone, Debug)]
pub enum Op {
    Access(Cell, Access),
    Fence,
    /// Runs only if the thread's last observation was not zero.
    If(Cell, Access),
    /// Observes and increments the monitor's count, then runs the body under its lock.
    With {
        monitor: usize,
        body: Vec<Op>,
        signal: bool,
    },
    /// Waits for the monitor's count to leave zero, and observes it.
    Wait(usize),
}

pub type Program = Vec<Vec<Op>>;

/// What each thread observed, and the final memory.
pub type Observed = (Vec<Vec<u64>>, [u8; BYTES]);

#[derive(Clone, Copy)]
pub struct Shape {
    pub threads: usize,
    pub ops: usize,
    pub monitors: bool,
    pub mixed_sizes: bool,
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) as usize % bound
    }

    fn cell(&mut self, shape: Shape) -> Cell {
        let cells: &[_] = match shape.mixed_sizes {
            true => &[(0, 1), (1, 1), (0, 2), (0, 4), (4, 4), (0, 8)],
            false => &[(0, 4), (0, 4), (4, 4), (4, 4), (8, 1)],
        };
        let (offset, bytes) = cells[self.below(cells.len())];
        Cell { offset, bytes }
    }

    fn access(&mut self) -> Access {
        let value = 1 + self.below(3) as u64;
        match self.below(11) {
            0..4 => Access::Load,
            4..8 => Access::Store(value),
            8 => Access::Swap(value),
            9 => Access::Add(value),
            _ => Access::Cas(self.below(2) as u64, value),
        }
    }

    fn op(&mut self, shape: Shape, depth: usize) -> Op {
        match self.below(if shape.monitors && depth < 2 { 20 } else { 12 }) {
            0 => Op::Fence,
            1..3 => Op::If(self.cell(shape), self.access()),
            3..12 => Op::Access(self.cell(shape), self.access()),
            12..14 if depth == 0 => Op::Wait(0),
            _ => Op::With {
                monitor: depth.max(self.below(4) / 3),
                body: (0..self.below(3 - depth)).map(|_| self.op(shape, depth + 1)).collect(),
                signal: self.below(4) != 0,
            },
        }
    }
}

pub fn generate(seed: u64, shape: Shape) -> Program {
    let mut random = Random(seed);
    (0..shape.threads).map(|_| (0..shape.ops).map(|_| random.op(shape, 0)).collect()).collect()
}

struct State<E: Engine> {
    base: *const u8,
    monitors: [E::Monitor<u64>; 2],
}

impl<E: Engine> State<E> {
    fn run(&self, ops: &[Op], seen: &mut Vec<u64>) {
        for op in ops {
            match op {
                Op::If(..) if seen.last().is_none_or(|&last| last == 0) => {}
                &(Op::Access(cell, access) | Op::If(cell, access)) => seen.extend(self.access(cell, access)),
                Op::Fence => E::fence(SeqCst),
                Op::With { monitor, body, signal } => {
                    let action = |count: &mut u64| {
                        seen.push(std::mem::replace(count, *count + 1));
                        self.run(body, seen);
                    };
                    let monitor = &self.monitors[*monitor];
                    if *signal { monitor.signal(action) } else { monitor.with(action) }
                }
                &Op::Wait(monitor) => {
                    seen.push(self.monitors[monitor].wait(|&mut count| (count > 0).then_some(count)))
                }
            }
        }
    }

    fn access(&self, cell: Cell, access: Access) -> Option<u64> {
        match cell.bytes {
            1 => self.sized::<u8>(cell.offset, access),
            2 => self.sized::<u16>(cell.offset, access),
            4 => self.sized::<u32>(cell.offset, access),
            _ => self.sized::<u64>(cell.offset, access),
        }
    }

    fn sized<W: Word>(&self, offset: usize, access: Access) -> Option<u64> {
        // SAFETY: every generated cell is aligned and within `BYTES`, which outlive the state.
        let cell = unsafe { &*self.base.add(offset).cast::<W::Cell>() };
        let word = W::from_u64;
        let old: W = match access {
            Access::Load => E::load(cell, Relaxed),
            Access::Store(value) => {
                E::store(cell, word(value), Relaxed);
                return None;
            }
            Access::Swap(value) => E::update(cell, Update::Swap, word(value), Relaxed),
            Access::Add(value) => E::update(cell, Update::Add, word(value), Relaxed),
            Access::Cas(expected, value) => {
                E::compare_exchange(cell, word(expected), word(value), Relaxed, Relaxed)
                    .unwrap_or_else(|old| old)
            }
        };
        Some(old.to_u64())
    }
}

/// All that an engine finds, or `None` for a deadlock. The bits of `variant` choose among ways to run the
/// program that must not matter: in a mapping or outside, and by one fork or by nested ones.
pub fn explore<E: Engine>(
    program: &Program,
    preemptions: Option<u8>,
    variant: u64,
) -> Option<BTreeSet<Observed>> {
    let mut outcomes = BTreeSet::new();
    let exploration = E::explore(&Limits { preemptions, ..Limits::default() }, || {
        let mapping = E::Mapping::new("cells", BYTES).unwrap();
        let anonymous: [AtomicU64; BYTES / 8] = Default::default();
        let base =
            if variant & 1 == 0 { mapping.base().as_ptr().cast_const() } else { anonymous.as_ptr().cast() };
        let state = &State::<E> { base, monitors: [Monitor::new(0), Monitor::new(0)] };
        let mut seen = vec![Vec::new(); program.len()];
        let mut bodies: Vec<_> =
            program.iter().zip(&mut seen).map(|(ops, seen)| move || state.run(ops, seen)).collect();
        let mut threads: Vec<_> = bodies.iter_mut().map(|body| body as &mut dyn FnMut()).collect();
        if variant & 2 == 0 {
            E::concurrently(&mut threads);
        } else {
            let (first, others) = threads.split_first_mut().unwrap();
            E::concurrently(&mut [first, &mut || E::concurrently(others)]);
        }
        let byte = |offset| state.access(Cell { offset, bytes: 1 }, Access::Load).unwrap() as u8;
        outcomes.insert((seen, std::array::from_fn(byte)));
        Ok(())
    });
    match exploration.outcome {
        Outcome::Complete => Some(outcomes),
        Outcome::Failed { message, .. } if message.starts_with("deadlock") => None,
        outcome => panic!("{outcome:?} for {program:?}"),
    }
}
