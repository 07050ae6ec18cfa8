//! The exhaustive x86-TSO explorer.
//!
//! Each thread is an agent, and so is its store buffer. Issuing a store is invisible to other threads, so
//! it is no event: its flush is.

mod machine;
mod search;

use gclab_runtime::memory::Ordering::SeqCst;

use super::fiber::Job;
use super::request::{Operation, Reply, Request};
use super::threads::{self, Set, Threads};
use super::world::{self, Stopped};
use super::{Engine, Exploration, Limits, Model, history};
use machine::Machine;
use search::{Event, Footprint, Search};

/// Every behaviour that x86-TSO allows, with no bound on preemptions or on buffers.
pub type Tso = Model<StoreBuffers>;

#[derive(Clone, Copy, Debug)]
pub struct StoreBuffers;

impl Engine for Tso {
    const NAME: &'static str = "tso";

    fn explore(limits: &Limits, execution: impl FnMut() -> Result<(), String>) -> Exploration {
        world::explore(limits, execution, |_, root| {
            let mut explorer = Explorer::new();
            threads::guard_engine(|| explorer.explore(root));
            explorer.threads.abandon();
        })
    }
}

const MAX_THREADS: usize = 8;

/// Thread `n` is agent `2n + 1`, and its buffer is agent `2n`.
type Agent = usize;

fn thread_of(agent: Agent) -> usize {
    agent / 2
}

fn buffer_agent(thread: usize) -> Agent {
    2 * thread
}

fn thread_agent(thread: usize) -> Agent {
    2 * thread + 1
}

fn is_buffer(agent: Agent) -> bool {
    agent == buffer_agent(thread_of(agent))
}

/// A thread's next event.
#[derive(Clone, Copy)]
struct Next {
    footprint: Footprint,
    /// Whether it waits for the buffer to empty, as all but loads do.
    drains: bool,
}

struct Explorer {
    threads: Threads,
    machine: Machine,
    search: Search,
    next: [Next; MAX_THREADS],
    /// Each agent's latest event. For a new thread, its fork.
    latest: [Event; 2 * MAX_THREADS],
    /// The signal that last woke each thread.
    woken_by: [Event; MAX_THREADS],
    /// The agents that will be asleep at the next new event.
    asleep: Set,
}

impl Explorer {
    fn new() -> Self {
        Self {
            threads: Threads::new(MAX_THREADS),
            machine: Machine::default(),
            search: Search::default(),
            next: [Next { footprint: Footprint::Nothing, drains: false }; MAX_THREADS],
            latest: Default::default(),
            woken_by: Default::default(),
            asleep: Set(0),
        }
    }

    fn explore(&mut self, root: Job) {
        while world::with(|world| world.count_execution()).is_ok() {
            if self.execute(root, false).is_err() {
                return self.explain(root);
            }
            if !self.search.advance() {
                return;
            }
        }
    }

    /// Runs a failed execution again, this time with a log.
    fn explain(&mut self, root: Job) {
        self.threads.abandon();
        world::explain(|| {
            _ = self.execute(root, true);
            self.threads.abandon();
        });
    }

    fn execute(&mut self, root: Job, logging: bool) -> Result<(), Stopped> {
        self.threads.begin(root, logging);
        self.machine.clear();
        self.search.rewind();
        (self.latest, self.woken_by, self.asleep) = Default::default();
        self.resume(0, Reply::default())?;
        let mut agent = 0;
        while self.threads.live() != Set(0) {
            agent = match self.search.planned() {
                Some(planned) if self.is_enabled(planned) => planned,
                Some(_) => return Err(history::diverged()),
                None => self.choose(thread_of(agent)),
            };
            self.step(agent)?;
        }
        Ok(())
    }

    #[inline]
    fn is_enabled(&self, agent: Agent) -> bool {
        let thread = thread_of(agent);
        if is_buffer(agent) {
            return self.machine.oldest(thread).is_some();
        }
        self.threads.live().has(thread) && self.is_drained_enough(thread) && !self.threads.is_blocked(thread)
    }

    fn is_drained_enough(&self, thread: usize) -> bool {
        !self.next[thread].drains || self.machine.oldest(thread).is_none()
    }

    /// Stays with a thread and flushes its stores at once, which makes counterexamples easy to read.
    fn choose(&mut self, current: usize) -> Agent {
        let awake = |&agent: &Agent| !self.asleep.has(agent) && self.is_enabled(agent);
        let mut threads = std::iter::once(current).chain(self.threads.live());
        if let Some(agent) =
            threads.find_map(|thread| [buffer_agent(thread), thread_agent(thread)].into_iter().find(awake))
        {
            self.search.plan(agent, self.asleep);
            return agent;
        }
        assert!(self.asleep != Set(0), "a deadlock is found before nothing is left to run");
        self.race_blocked_threads();
        self.search.finish_redundantly();
        self.asleep = Set(0);
        self.choose(current)
    }

    /// A thread that is kept out of a monitor by a sleeping one could have entered first.
    fn race_blocked_threads(&mut self) {
        for thread in self.threads.live() {
            if let footprint @ Footprint::Lock(monitor) = self.next[thread].footprint
                && self.threads.is_blocked(thread)
                && self.is_drained_enough(thread)
                && !self.threads.is_waiting(thread, monitor)
            {
                let agent = thread_agent(thread);
                self.search.reverse_races(agent, footprint, self.causes(agent));
            }
        }
    }

    #[inline]
    fn footprint(&self, agent: Agent) -> Footprint {
        match self.machine.oldest(thread_of(agent)) {
            Some(store) if is_buffer(agent) => Footprint::Memory { bytes: store.bytes, writes: true },
            _ => self.next[thread_of(agent)].footprint,
        }
    }

    /// The events without which an agent's next one could not happen.
    fn causes(&self, agent: Agent) -> impl Iterator<Item = Event> + use<> {
        let (thread, latest) = (thread_of(agent), self.latest);
        let (mut agents, mut enabler) = (Set(1 << agent), None);
        if is_buffer(agent) {
            enabler = self.machine.oldest(thread).map(|store| store.issued_after);
        } else if self.next[thread].drains {
            agents.insert(buffer_agent(thread));
            match self.threads.pending(thread) {
                Some(Request::Lock(..)) => enabler = Some(self.woken_by[thread]),
                Some(Request::Join) => {
                    self.threads.children(thread).for_each(|child| agents.insert(thread_agent(child)))
                }
                _ => {}
            }
        }
        agents.map(move |agent| latest[agent]).chain(enabler)
    }

    #[inline]
    fn step(&mut self, agent: Agent) -> Result<(), Stopped> {
        let footprint = self.footprint(agent);
        if self.search.next_is_new() {
            self.search.analyse(agent, footprint, self.causes(agent));
            let undisturbed = |&other: &Agent| !footprint.conflicts(agent, self.footprint(other), other);
            self.asleep = self.search.asleep().filter(undisturbed).collect();
        }
        self.latest[agent] = self.search.record(agent, footprint);
        if is_buffer(agent) {
            self.machine.flush(thread_of(agent));
            return self.threads.history.record((MAX_THREADS + thread_of(agent)) as u64, 0);
        }
        self.grant(thread_of(agent))
    }

    /// Carries out a thread's pending request.
    #[inline]
    fn grant(&mut self, thread: usize) -> Result<(), Stopped> {
        let event = self.latest[thread_agent(thread)];
        let mut reply = Reply::default();
        match (self.threads.pending(thread), self.next[thread].footprint) {
            (Some(Request::Access(access)), Footprint::Memory { bytes, writes }) => {
                reply = if writes {
                    self.machine.locked(access, bytes)
                } else {
                    self.machine.load(thread, access, bytes)
                };
            }
            (Some(&Request::Lock(monitor, _)), _) => self.threads.lock(monitor),
            (Some(&Request::Unlock(monitor, kind)), _) => {
                self.threads.unlock(thread, monitor, kind).for_each(|woken| self.woken_by[woken] = event);
            }
            (Some(Request::Fork(_)), _) => {
                for child in self.threads.fork(thread)? {
                    self.latest[thread_agent(child)] = event;
                    self.resume(child, reply)?;
                }
            }
            (Some(Request::Join), _) => {
                self.threads.join(thread);
                if self.threads.is_alone() {
                    self.machine.write_back();
                    self.search.forget_touches();
                    world::with(|world| world.set_concurrent(false));
                }
            }
            (Some(Request::Exit), _) => return self.threads.exit(thread),
            _ => {}
        }
        self.resume(thread, reply)
    }

    /// Runs a thread up to its next event.
    #[inline]
    fn resume(&mut self, thread: usize, mut reply: Reply) -> Result<(), Stopped> {
        let (footprint, drains) = loop {
            match self.threads.resume(thread, reply, 0)? {
                Request::Access(access) => {
                    let bytes = self.machine.locate(access);
                    if matches!(access.operation, Operation::Store(_)) && access.order != SeqCst {
                        reply = self.machine.issue(thread, access, bytes, self.latest[thread_agent(thread)]);
                        continue;
                    }
                    let writes = !matches!(access.operation, Operation::Load);
                    break (Footprint::Memory { bytes, writes }, writes);
                }
                &Request::Fence(order) if order != SeqCst => reply = Reply::default(),
                &Request::Lock(monitor, _) => break (Footprint::Lock(monitor), true),
                &Request::Unlock(monitor, _) => break (Footprint::Unlock(monitor), true),
                _ => break (Footprint::Nothing, true),
            }
        };
        self.next[thread] = Next { footprint, drains };
        Ok(())
    }
}
