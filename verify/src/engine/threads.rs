//! The threads of one execution: what each wants next, who is blocked, and how they end.

use std::panic::{self, AssertUnwindSafe};

use super::Kind;
use super::fiber::{self, Fiber, Job};
use super::history::{self, History};
use super::request::{Reply, Request};
use super::world::{self, Stop, Stopped};

/// A set of small numbers, which iterates from the lowest.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Set(pub u32);

impl Set {
    pub fn has(self, member: usize) -> bool {
        self.0 >> member & 1 == 1
    }

    pub fn insert(&mut self, member: usize) {
        self.0 |= 1 << member;
    }

    pub fn remove(&mut self, member: usize) {
        self.0 &= !(1 << member);
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}

impl Iterator for Set {
    type Item = usize;

    fn next(&mut self) -> Option<usize> {
        let lowest = (self.0 != 0).then(|| self.0.trailing_zeros() as usize);
        self.0 &= self.0.wrapping_sub(1);
        lowest
    }
}

impl FromIterator<usize> for Set {
    fn from_iter<I: IntoIterator<Item = usize>>(members: I) -> Self {
        Self(members.into_iter().fold(0, |bits, member| bits | 1 << member))
    }
}

#[derive(Default)]
struct Thread {
    fiber: Option<Fiber>,
    /// `None` while it has nothing to ask: before it starts, and once its fork or join is granted.
    pending: Option<Request>,
    /// The children of each fork that it has not joined.
    forks: Vec<Set>,
    /// The numbers of threads that forks and joins put before it. It may reuse only those, because an engine
    /// orders the new thread after the old one.
    spare: Set,
}

#[derive(Clone, Copy, Default)]
struct Monitor {
    held: bool,
    waiters: Set,
}

#[derive(Default)]
pub struct Threads {
    pub history: History,
    threads: Vec<Thread>,
    monitors: Vec<Monitor>,
    live: Set,
    /// How many numbers this execution has given out.
    numbered: usize,
}

impl Threads {
    pub fn new(max_threads: usize) -> Self {
        Self { threads: (0..max_threads).map(|_| Thread::default()).collect(), ..Self::default() }
    }

    /// Begins an execution, with `root` as thread 0.
    pub fn begin(&mut self, root: Job, logging: bool) {
        world::with(|world| world.begin_execution(logging));
        self.history.rewind();
        self.monitors.clear();
        self.numbered = 1;
        self.start(0, root, Set(0));
    }

    fn start(&mut self, number: usize, job: Job, spare: Set) {
        let thread = &mut self.threads[number];
        (thread.fiber, thread.pending, thread.spare) = (Some(Fiber::new(job)), None, spare);
        thread.forks.clear();
        self.live.insert(number);
    }

    pub fn live(&self) -> Set {
        self.live
    }

    pub fn is_alone(&self) -> bool {
        self.threads[0].forks.is_empty()
    }

    pub fn pending(&self, thread: usize) -> Option<&Request> {
        self.threads[thread].pending.as_ref()
    }

    /// Answers a thread, and runs it up to the next request that needs the engine. `choice` identifies the
    /// store that it read, if the engine chose among several.
    #[inline]
    pub fn resume(&mut self, thread: usize, reply: Reply, choice: u32) -> Result<&Request, Stopped> {
        world::with(|world| world.thread = thread);
        loop {
            let Thread { fiber, pending, .. } = &mut self.threads[thread];
            let request = pending.insert(fiber.as_mut().expect("only live threads run").resume(reply));
            let effect = history::effect(reply, request);
            let is_access = matches!(request, Request::Access(_));
            self.history.record(u64::from(choice) << 8 | thread as u64, effect)?;
            if is_access || !self.handle_alone(thread)? {
                return Ok(self.pending(thread).expect("it was just set"));
            }
        }
    }

    /// Enters or leaves a monitor for a thread that has no rival, and says whether it did.
    fn handle_alone(&mut self, thread: usize) -> Result<bool, Stopped> {
        world::check()?;
        if let Some(&Request::Lock(monitor, _)) = self.pending(thread) {
            self.monitors.resize(self.monitors.len().max(monitor + 1), Monitor::default());
        }
        self.check_deadlock()?;
        match self.threads[thread].pending {
            Some(Request::Lock(monitor, _)) if self.is_alone() => self.lock(monitor),
            Some(Request::Unlock(monitor, kind)) if self.is_alone() => _ = self.unlock(thread, monitor, kind),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Whether a thread is blocked by a monitor or a join.
    #[inline]
    pub fn is_blocked(&self, thread: usize) -> bool {
        match self.threads[thread].pending {
            Some(Request::Lock(monitor, _)) => {
                self.monitors[monitor].held || self.is_waiting(thread, monitor)
            }
            Some(Request::Join) => self.children(thread).0 & self.live.0 != 0,
            _ => false,
        }
    }

    pub fn is_waiting(&self, thread: usize, monitor: usize) -> bool {
        self.monitors[monitor].waiters.has(thread)
    }

    pub fn held_monitors(&self) -> Vec<usize> {
        (0..self.monitors.len()).filter(|&monitor| self.monitors[monitor].held).collect()
    }

    fn check_deadlock(&self) -> Result<(), Stopped> {
        if self.live == Set(0) || self.live().any(|thread| !self.is_blocked(thread)) {
            return Ok(());
        }
        let describe = |thread: usize| match self.threads[thread].pending {
            Some(Request::Lock(monitor, at)) => {
                let wish = if self.is_waiting(thread, monitor) { "for a signal on" } else { "to enter" };
                format!("thread {thread} waits {wish} monitor {monitor} at {at}")
            }
            _ => format!("thread {thread} waits for the threads that it started"),
        };
        let blocked: Vec<_> = self.live.map(describe).collect();
        Err(world::stop(Stop::Failed(format!("deadlock: {}", blocked.join("; ")))))
    }

    pub fn lock(&mut self, monitor: usize) {
        self.monitors[monitor].held = true;
    }

    /// Leaves a monitor, and returns the threads that this wakes.
    pub fn unlock(&mut self, thread: usize, monitor: usize, kind: Kind) -> Set {
        let Monitor { held, waiters } = &mut self.monitors[monitor];
        *held = false;
        match kind {
            Kind::Signal => return std::mem::take(waiters),
            Kind::Wait => waiters.insert(thread),
            _ => {}
        }
        Set(0)
    }

    /// Grants a thread's pending fork, and returns its children, which have yet to be resumed.
    pub fn fork(&mut self, parent: usize) -> Result<Set, Stopped> {
        let Some(Request::Fork(jobs)) = self.threads[parent].pending else {
            unreachable!("no fork is pending")
        };
        // SAFETY: the jobs belong to the frame that is suspended in this request.
        let jobs = unsafe { &*jobs };
        let numbers = self.threads[parent].spare.chain(self.numbered..self.threads.len());
        let children: Set = numbers.take(jobs.len()).collect();
        if children.count() < jobs.len() {
            return Err(world::incomplete(format!("this engine has only {} threads", self.threads.len())));
        }
        self.threads.iter_mut().for_each(|thread| thread.spare = thread.spare.without(children));
        for (child, &job) in children.zip(jobs) {
            self.numbered = self.numbered.max(child + 1);
            self.start(child, job, self.threads[parent].spare);
        }
        self.threads[parent].forks.push(children);
        self.threads[parent].pending = None;
        world::with(|world| world.set_concurrent(true));
        Ok(children)
    }

    /// The threads of a thread's latest fork.
    pub fn children(&self, parent: usize) -> Set {
        self.threads[parent].forks.last().copied().unwrap_or_default()
    }

    pub fn join(&mut self, parent: usize) {
        self.threads[parent].pending = None;
        for child in self.threads[parent].forks.pop().unwrap_or_default() {
            self.threads[parent].spare.0 |= 1 << child | self.threads[child].spare.0;
        }
        world::with(|world| world.set_concurrent(!self.is_alone()));
    }

    pub fn exit(&mut self, thread: usize) -> Result<(), Stopped> {
        self.remove(thread);
        self.check_deadlock()
    }

    fn remove(&mut self, thread: usize) {
        self.live.remove(thread);
        self.threads[thread].fiber.take().expect("only live threads end").recycle();
    }

    /// Unwinds every thread of an execution that has stopped, children before their parents.
    pub fn abandon(&mut self) {
        /// A thread that is still stalled after this many turns is stuck in a destructor.
        const TURNS: usize = 100;
        for _ in 0..TURNS {
            self.live.for_each(|thread| self.unwind(thread));
        }
        self.live.for_each(|thread| self.remove(thread));
    }

    fn unwind(&mut self, thread: usize) {
        match self.threads[thread].pending {
            Some(Request::Exit) => return self.remove(thread),
            Some(Request::Join) if self.is_blocked(thread) => return,
            Some(Request::Join) => _ = self.threads[thread].forks.pop(),
            // A fork that was not granted is still followed by its join.
            Some(Request::Fork(_)) => self.threads[thread].forks.push(Set(0)),
            _ => {}
        }
        let Thread { fiber, pending, .. } = &mut self.threads[thread];
        *pending = fiber.as_mut().map(|fiber| fiber.resume(Reply { abandon: true, ..Reply::default() }));
    }
}

/// Runs part of an engine. Its own panic is no fault of the code under test, and no pass either.
pub fn guard_engine(search: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(search)) {
        world::incomplete(format!("the engine panicked: {}", fiber::message(&*payload)));
    }
}
