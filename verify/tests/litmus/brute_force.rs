//! Every outcome of a program, by visiting every state. It shares no code with the engines.

use std::collections::{BTreeSet, HashSet};

use crate::program::{Access, BYTES, Cell, Observed, Op, Program};

#[derive(Clone, Copy, PartialEq)]
pub enum Machine {
    SequentiallyConsistent,
    /// The same, beginning with thread 0 and leaving a thread that could go on at most this often.
    Preemptions(u8),
    StoreBuffers,
}

#[derive(Clone, Copy)]
enum Instruction {
    Access(Cell, Access),
    If(Cell, Access),
    Fence,
    Enter(usize),
    Leave { monitor: usize, signal: bool },
    Wait(usize),
}

fn compile(ops: &[Op]) -> Vec<Instruction> {
    let instructions = |op: &Op| match *op {
        Op::Access(cell, access) => vec![Instruction::Access(cell, access)],
        Op::If(cell, access) => vec![Instruction::If(cell, access)],
        Op::Fence => vec![Instruction::Fence],
        Op::With { monitor, ref body, signal } => {
            [vec![Instruction::Enter(monitor)], compile(body), vec![Instruction::Leave { monitor, signal }]]
                .concat()
        }
        Op::Wait(monitor) => vec![Instruction::Wait(monitor)],
    };
    ops.iter().flat_map(instructions).collect()
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Thread {
    next: usize,
    seen: Vec<u64>,
    buffer: Vec<(Cell, u64)>,
    waits_on: Option<usize>,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct State {
    threads: Vec<Thread>,
    memory: [u8; BYTES],
    locked: [bool; 2],
    counts: [u64; 2],
    running: usize,
    preemptions: u8,
}

fn read(memory: &[u8], cell: Cell) -> u64 {
    memory[cell.offset..][..cell.bytes].iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

fn write(memory: &mut [u8], cell: Cell, value: u64) {
    memory[cell.offset..][..cell.bytes].copy_from_slice(&value.to_le_bytes()[..cell.bytes]);
}

impl State {
    fn flush(mut self, me: usize) -> Option<Self> {
        let (cell, value) = *self.threads[me].buffer.first()?;
        self.threads[me].buffer.remove(0);
        write(&mut self.memory, cell, value);
        Some(self)
    }

    fn schedule(mut self, me: usize, code: &[Vec<Instruction>], machine: Machine) -> Option<Self> {
        if let Machine::Preemptions(bound) = machine {
            let left = std::mem::replace(&mut self.running, me);
            self.preemptions +=
                u8::from(left != me && self.clone().step(left, &code[left], machine).is_some());
            if self.preemptions > bound {
                return None;
            }
        }
        self.step(me, &code[me], machine)
    }

    fn step(mut self, me: usize, code: &[Instruction], machine: Machine) -> Option<Self> {
        let thread = &mut self.threads[me];
        let instruction = *code.get(thread.next)?;
        thread.next += 1;
        match instruction {
            Instruction::If(..) if thread.seen.last().is_none_or(|&last| last == 0) => {}
            Instruction::Access(cell, access) | Instruction::If(cell, access) => {
                return self.access(me, cell, access, machine);
            }
            _ if !thread.buffer.is_empty() || thread.waits_on.is_some() => return None,
            Instruction::Fence => {}
            Instruction::Enter(monitor) | Instruction::Wait(monitor) if self.locked[monitor] => return None,
            Instruction::Enter(monitor) => {
                thread.seen.push(self.counts[monitor]);
                self.counts[monitor] += 1;
                self.locked[monitor] = true;
            }
            Instruction::Leave { monitor, signal } => {
                self.locked[monitor] = false;
                for thread in &mut self.threads {
                    thread.waits_on.take_if(|&mut awaited| signal && awaited == monitor);
                }
            }
            Instruction::Wait(monitor) if self.counts[monitor] > 0 => thread.seen.push(self.counts[monitor]),
            Instruction::Wait(monitor) => (thread.waits_on, thread.next) = (Some(monitor), thread.next - 1),
        }
        Some(self)
    }

    fn access(mut self, me: usize, cell: Cell, access: Access, machine: Machine) -> Option<Self> {
        let thread = &mut self.threads[me];
        let mut view = self.memory;
        thread.buffer.iter().for_each(|&(cell, value)| write(&mut view, cell, value));
        let old = read(&view, cell);
        match access {
            Access::Load => {}
            Access::Store(value) if machine == Machine::StoreBuffers => thread.buffer.push((cell, value)),
            _ if !thread.buffer.is_empty() => return None,
            Access::Store(value) | Access::Swap(value) => write(&mut self.memory, cell, value),
            Access::Add(value) => write(&mut self.memory, cell, old.wrapping_add(value)),
            Access::Cas(expected, value) => {
                write(&mut self.memory, cell, if old == expected { value } else { old })
            }
        }
        thread.seen.extend((!matches!(access, Access::Store(_))).then_some(old));
        Some(self)
    }
}

/// `None` if the program can deadlock.
pub fn outcomes(program: &Program, machine: Machine) -> Option<BTreeSet<Observed>> {
    let code: Vec<_> = program.iter().map(|ops| compile(ops)).collect();
    let mut open = vec![State { threads: vec![Thread::default(); code.len()], ..State::default() }];
    let (mut visited, mut outcomes) = (HashSet::new(), BTreeSet::new());
    while let Some(state) = open.pop() {
        let moves = |me: usize| [state.clone().flush(me), state.clone().schedule(me, &code, machine)];
        let successors: Vec<_> = (0..code.len()).flat_map(moves).flatten().collect();
        if successors.is_empty() {
            if state.threads.iter().zip(&code).any(|(thread, code)| thread.next < code.len()) {
                return None;
            }
            outcomes.insert((state.threads.into_iter().map(|thread| thread.seen).collect(), state.memory));
        }
        open.extend(successors.into_iter().filter(|successor| visited.insert(successor.clone())));
    }
    Some(outcomes)
}
