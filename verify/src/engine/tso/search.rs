//! Which schedules to run: source-DPOR with sleep sets (Abdulla, Aronis, Jonsson and Sagonas, 2014).
//!
//! An execution is a sequence of events, each by one agent. Two events race if they conflict and nothing
//! else orders them. For each race, the search returns to the earlier event and runs instead an agent that
//! leads to the other order. An agent that has been tried at a point sleeps in the later tries, until
//! something conflicts with it. So events that conflict with nothing add no executions.

use super::machine::Bytes;
use super::{Agent, MAX_THREADS, thread_of};
use crate::engine::threads::Set;

/// A position in the execution, counted from 1. 0 stands for no event.
pub type Event = u32;

/// For each agent, its latest event that happens before this one, or is this one.
type Clock = [Event; 2 * MAX_THREADS];

/// What an event touches that another thread's could too.
#[derive(Clone, Copy)]
pub enum Footprint {
    Nothing,
    Memory { bytes: Bytes, writes: bool },
    Lock(usize),
    Unlock(usize),
}

impl Footprint {
    /// A thread never conflicts with its own buffer: a load sees the same before and after the flush.
    #[inline]
    pub fn conflicts(self, agent: Agent, other: Self, other_agent: Agent) -> bool {
        thread_of(agent) != thread_of(other_agent)
            && match (self, other) {
                (Self::Memory { bytes, writes }, Self::Memory { bytes: others, writes: other_writes }) => {
                    (writes || other_writes) && bytes.overlap(others) != 0
                }
                (Self::Lock(monitor), Self::Lock(other)) => monitor == other,
                _ => false,
            }
    }
}

/// An event, and the choices at the point before it.
#[derive(Default)]
struct Node {
    agent: Agent,
    clock: Clock,
    /// The agents that must be tried here.
    wanted: Set,
    /// Those that need not be, or have been.
    asleep: Set,
}

/// An agent's latest event with one footprint on a granule.
struct Touch {
    agent: Agent,
    bytes: Bytes,
    writes: bool,
    event: Event,
}

#[derive(Clone, Copy, Default)]
struct MonitorEvents {
    lock: Event,
    unlock: Event,
}

#[derive(Default)]
pub struct Search {
    /// Indexed by event, after a blank one.
    nodes: Vec<Node>,
    /// The latest event.
    now: Event,
    /// Events before this are replayed, and keep their clocks.
    first_new: Event,
    /// Events from this on only finish an execution that is equivalent to another.
    first_redundant: Option<Event>,
    touches: Vec<Vec<Touch>>,
    monitors: Vec<MonitorEvents>,
    rivals: Vec<Event>,
}

impl Search {
    pub fn rewind(&mut self) {
        self.nodes.resize_with(self.nodes.len().max(1), Node::default);
        self.now = 0;
        self.first_redundant = None;
        self.forget_touches();
    }

    /// For when there is one thread again, and so nothing earlier can race with anything later.
    pub fn forget_touches(&mut self) {
        self.touches.iter_mut().for_each(Vec::clear);
        self.monitors.clear();
    }

    /// Moves to the next schedule, if there is one.
    pub fn advance(&mut self) -> bool {
        self.nodes.truncate(self.first_redundant.map_or(usize::MAX, |event| event as usize));
        while let [_, .., node] = &mut self.nodes[..] {
            node.asleep.insert(node.agent);
            if let Some(agent) = node.wanted.without(node.asleep).next() {
                node.agent = agent;
                self.first_new = self.nodes.len() as Event - 1;
                return true;
            }
            self.nodes.pop();
        }
        false
    }

    /// The agent of the next event, while the schedule dictates one.
    #[inline]
    pub fn planned(&self) -> Option<Agent> {
        self.nodes.get(self.now as usize + 1).map(|node| node.agent)
    }

    /// Extends the schedule by one event.
    pub fn plan(&mut self, agent: Agent, asleep: Set) {
        self.nodes.push(Node { agent, asleep, wanted: Set(1 << agent), clock: Clock::default() });
    }

    /// Whether the next event is not a replay, and has to be analysed.
    #[inline]
    pub fn next_is_new(&self) -> bool {
        self.now + 1 >= self.first_new && self.first_redundant.is_none()
    }

    pub fn asleep(&self) -> Set {
        self.nodes[self.now as usize + 1].asleep
    }

    /// Every agent that could go on is asleep. Finishing is cheaper than unwinding.
    pub fn finish_redundantly(&mut self) {
        self.first_redundant = Some(self.now + 1);
    }

    /// Orders the next event after its `causes` and all that it conflicts with, and plans to reverse its races.
    pub fn analyse(&mut self, agent: Agent, footprint: Footprint, causes: impl Iterator<Item = Event>) {
        let mut clock = self.reverse_races(agent, footprint, causes);
        if let Footprint::Lock(monitor) = footprint {
            // Only now, or two entries to a monitor would never race.
            let unlock = self.monitor(monitor).unlock;
            self.join(&mut clock, unlock);
        }
        clock[agent] = self.now + 1;
        self.nodes[self.now as usize + 1].clock = clock;
    }

    /// Plans to reverse the races of an event that is about to run, or would if its monitor were free.
    pub fn reverse_races(
        &mut self,
        agent: Agent,
        footprint: Footprint,
        causes: impl Iterator<Item = Event>,
    ) -> Clock {
        let mut clock = Clock::default();
        causes.for_each(|cause| self.join(&mut clock, cause));
        let mut rivals = self.rivals(agent, footprint);
        // Latest first, because a later rival may already order an earlier one.
        rivals.sort_unstable_by(|a, b| b.cmp(a));
        for &rival in &rivals {
            if clock[self.nodes[rival as usize].agent] < rival {
                self.reverse(rival, agent, &clock);
                self.join(&mut clock, rival);
            }
        }
        self.rivals = rivals;
        clock
    }

    /// The latest events of each kind that conflict with a footprint.
    fn rivals(&mut self, agent: Agent, footprint: Footprint) -> Vec<Event> {
        let mut rivals = std::mem::take(&mut self.rivals);
        rivals.clear();
        match footprint {
            Footprint::Memory { bytes, .. } => {
                for &Touch { agent: other, bytes, writes, event } in self.touches(bytes).iter() {
                    if footprint.conflicts(agent, Footprint::Memory { bytes, writes }, other) {
                        rivals.push(event);
                    }
                }
            }
            Footprint::Lock(monitor) => rivals.push(self.monitor(monitor).lock),
            Footprint::Nothing | Footprint::Unlock(_) => {}
        }
        rivals
    }

    /// Sees to it that some schedule runs `agent`'s next event, which follows `clock`, before `rival`.
    ///
    /// That schedule runs, in place of `rival`, the later events that do not depend on it, and then the
    /// agent's. It may begin with any of those that follows none of the others.
    fn reverse(&mut self, rival: Event, agent: Agent, clock: &Clock) {
        let leads = |agent: Agent, clock: &Clock| {
            clock.iter().enumerate().all(|(other, &event)| other == agent || event < rival)
        };
        let (mut seen, mut leaders) = (Set(1 << self.nodes[rival as usize].agent), Set(0));
        for node in &self.nodes[rival as usize + 1..=self.now as usize] {
            if !seen.has(node.agent) && leads(node.agent, &node.clock) {
                leaders.insert(node.agent);
            }
            seen.insert(node.agent);
        }
        if !seen.has(agent) && leads(agent, clock) {
            leaders.insert(agent);
        }
        let node = &mut self.nodes[rival as usize];
        if leaders.0 & (node.wanted.0 | node.asleep.0) == 0 {
            let leader = if leaders.has(agent) { Some(agent) } else { leaders.next() };
            node.wanted.insert(leader.expect("every sequence has a first event"));
        }
    }

    /// Records that the next event has run, and returns it.
    #[inline]
    pub fn record(&mut self, agent: Agent, footprint: Footprint) -> Event {
        self.now += 1;
        let event = self.now;
        match footprint {
            Footprint::Memory { bytes, writes } => {
                let touches = self.touches(bytes);
                let alike = |touch: &&mut Touch| {
                    (touch.agent, touch.bytes.mask, touch.writes) == (agent, bytes.mask, writes)
                };
                match touches.iter_mut().find(alike) {
                    Some(touch) => touch.event = event,
                    None => touches.push(Touch { agent, bytes, writes, event }),
                }
            }
            Footprint::Lock(monitor) => self.monitor(monitor).lock = event,
            Footprint::Unlock(monitor) => self.monitor(monitor).unlock = event,
            Footprint::Nothing => {}
        }
        event
    }

    #[inline]
    fn join(&self, clock: &mut Clock, event: Event) {
        for (latest, &other) in clock.iter_mut().zip(&self.nodes[event as usize].clock) {
            *latest = other.max(*latest);
        }
    }

    #[inline]
    fn touches(&mut self, bytes: Bytes) -> &mut Vec<Touch> {
        grown(&mut self.touches, bytes.granule)
    }

    fn monitor(&mut self, monitor: usize) -> &mut MonitorEvents {
        grown(&mut self.monitors, monitor)
    }
}

#[inline]
fn grown<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    if index >= items.len() {
        items.resize_with(index + 1, T::default);
    }
    &mut items[index]
}
