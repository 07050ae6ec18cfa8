//! The loom threads of one execution, each acting for a model thread.
//!
//! loom allows five threads in a whole execution, so a proxy is kept for the next model thread of its number.
//! Unparking a loom thread also shows it all that the caller has seen. So a proxy is woken only by one that
//! it synchronizes with anyway.

use std::cell::{Cell, RefCell, RefMut};
use std::mem::ManuallyDrop;
use std::rc::Rc;

use ::loom::sync::{Mutex, MutexGuard};
use ::loom::thread::{self, Thread};

use super::words::{Ticket, Words};
use super::{Attempt, MAX_REQUESTS, Supplies};
use crate::engine::fiber;
use crate::engine::request::{Access, Reply, Request};
use crate::engine::threads::Threads;
use crate::engine::world::{self, Stopped};

/// What a proxy between model threads is to do.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Task {
    #[default]
    Rest,
    Run,
    /// Show the parent, which is joining, all that this thread saw.
    Report,
}

#[derive(Default)]
struct Proxy {
    handle: RefCell<Option<Thread>>,
    parent: Cell<usize>,
    task: Cell<Task>,
    /// Unparking a thread that loom has blocked on a mutex would let it in.
    parked: Cell<bool>,
}

/// A monitor and its mutex's guard, which must not call loom if loom panics.
type Held<'a> = Vec<(usize, ManuallyDrop<MutexGuard<'a, ()>>)>;

struct Execution {
    attempt: Rc<Attempt>,
    proxies: [Proxy; ::loom::MAX_THREADS],
    words: Words,
    mutexes: Vec<Mutex<()>>,
    /// The phase and monitor of each mutex in use. loom does not know that a phase follows the last, and
    /// would try to reorder them if they shared anything.
    monitors: RefCell<Vec<(usize, usize)>>,
    phase: Cell<usize>,
    requests: Cell<usize>,
    over: Cell<bool>,
}

/// Runs one execution, from loom's first thread.
pub fn run(attempt: Rc<Attempt>) {
    let Supplies { words, mutexes, three_threads } = attempt.supplies;
    let execution = Rc::new(Execution {
        attempt,
        proxies: Default::default(),
        words: Words::new(words, three_threads),
        mutexes: (0..mutexes).map(|_| Mutex::new(())).collect(),
        monitors: RefCell::default(),
        phase: Cell::new(0),
        requests: Cell::new(0),
        over: Cell::new(false),
    });
    execution.proxies[0].handle.replace(Some(thread::current()));
    _ = execution.act_for(0);
    execution.end();
}

impl Execution {
    fn threads(&self) -> RefMut<'_, Threads> {
        self.attempt.threads.borrow_mut()
    }

    /// The life of every proxy but the first.
    fn serve(self: &Rc<Self>, me: usize) -> Result<(), Stopped> {
        let proxy = &self.proxies[me];
        loop {
            self.park_until(me, || proxy.task.get() != Task::Rest)?;
            if proxy.task.take() == Task::Run {
                self.act_for(me)?;
                if !self.is_ready_to_join(proxy.parent.get(), me) {
                    continue;
                }
            }
            self.wake(proxy.parent.get());
        }
    }

    fn is_ready_to_join(&self, parent: usize, child: usize) -> bool {
        let threads = self.threads();
        matches!(threads.pending(parent), Some(Request::Join))
            && threads.children(parent).has(child)
            && !threads.is_blocked(parent)
    }

    /// Runs a model thread to its end, or until the execution stops.
    fn act_for(self: &Rc<Self>, me: usize) -> Result<(), Stopped> {
        let mut held = Held::new();
        let result = self.answer_requests(me, &mut held);
        release(&mut held, |_| true);
        result
    }

    fn answer_requests<'a>(self: &'a Rc<Self>, me: usize, held: &mut Held<'a>) -> Result<(), Stopped> {
        let (mut reply, mut ticket) = Default::default();
        loop {
            world::check()?;
            let request = *self.threads().resume(me, reply, ticket)?;
            if self.requests.replace(self.requests.get() + 1) == MAX_REQUESTS {
                return Err(world::incomplete(format!(
                    "loom cannot take more than {MAX_REQUESTS} concurrent steps"
                )));
            }
            (reply, ticket) = Default::default();
            match request {
                Request::Access(access) => (reply, ticket) = self.access(&access)?,
                Request::Fence(order) => ::loom::sync::atomic::fence(order),
                Request::Lock(monitor, _) => {
                    self.park_until(me, || !self.threads().is_waiting(me, monitor))?;
                    self.lock(monitor, held)?;
                }
                Request::Unlock(monitor, kind) => {
                    release(held, |other| other == monitor);
                    let woken = self.threads().unlock(me, monitor, kind);
                    woken.for_each(|waiter| self.wake(waiter));
                }
                Request::Fork(_) => self.fork(me, held)?,
                Request::Join => self.join(me, held)?,
                Request::Exit | Request::Stall => return self.threads().exit(me),
            }
        }
    }

    fn access(&self, access: &Access) -> Result<(Reply, Ticket), Stopped> {
        let supplies = self.attempt.supplies;
        let more = Supplies { words: supplies.words * 3 / 2, ..supplies };
        let word = self.words.bind(access)?.ok_or_else(|| self.start_again(more))?;
        // loom replays its choice of a store by position, so it must meet the same word again.
        self.threads().history.record(u64::MAX, word as u64)?;
        self.words.access(word, access)
    }

    fn lock<'a>(&'a self, monitor: usize, held: &mut Held<'a>) -> Result<(), Stopped> {
        let supplies = self.attempt.supplies;
        let index = world::number(&mut self.monitors.borrow_mut(), (self.phase.get(), monitor));
        let more = Supplies { mutexes: supplies.mutexes * 2, ..supplies };
        let mutex = self.mutexes.get(index).ok_or_else(|| self.start_again(more))?;
        held.push((monitor, ManuallyDrop::new(mutex.lock().expect("no guard is dropped by a panic"))));
        self.threads().lock(monitor);
        Ok(())
    }

    fn fork<'a>(self: &'a Rc<Self>, me: usize, held: &mut Held<'a>) -> Result<(), Stopped> {
        if self.threads().is_alone() {
            let entered_alone = self.threads().held_monitors();
            entered_alone.into_iter().try_for_each(|monitor| self.lock(monitor, held))?;
        }
        let children = self.threads().fork(me)?;
        if children.last() > Some(1) && !self.attempt.supplies.three_threads {
            return Err(self.start_again(Supplies { three_threads: true, ..self.attempt.supplies }));
        }
        for child in children {
            let proxy = &self.proxies[child];
            proxy.parent.set(me);
            proxy.task.set(Task::Run);
            if proxy.handle.borrow().is_some() {
                self.wake(child);
            } else {
                let execution = self.clone();
                let spawned =
                    thread::spawn(move || execution.serve(child).unwrap_or_else(|_| execution.end()));
                proxy.handle.replace(Some(spawned.thread().clone()));
            }
        }
        Ok(())
    }

    fn join(&self, me: usize, held: &mut Held<'_>) -> Result<(), Stopped> {
        self.park_until(me, || !self.threads().is_blocked(me))?;
        let children = self.threads().children(me);
        for child in children {
            self.proxies[child].task.set(Task::Report);
            self.wake(child);
            self.park_until(me, || self.proxies[child].task.get() == Task::Rest)?;
        }
        self.threads().join(me);
        if self.threads().is_alone() {
            release(held, |_| true);
            self.words.unbind();
            self.phase.set(self.phase.get() + 1);
        }
        Ok(())
    }

    fn start_again(&self, needed: Supplies) -> Stopped {
        self.attempt.needed.set(needed);
        world::incomplete("the search must start again")
    }

    fn park_until(&self, me: usize, ready: impl Fn() -> bool) -> Result<(), Stopped> {
        while !self.over.get() {
            if ready() {
                return Ok(());
            }
            self.proxies[me].parked.set(true);
            thread::park();
        }
        Err(Stopped)
    }

    fn wake(&self, thread: usize) {
        let proxy = &self.proxies[thread];
        if proxy.parked.take() {
            proxy.handle.borrow().as_ref().expect("a parked proxy exists").unpark();
        }
    }

    /// Lets every proxy return, so that loom never sees a deadlock.
    fn end(&self) {
        if world::check().is_err() && self.threads().history.is_replaying() {
            // The replay has diverged, and loom would go on resuming threads that have ended.
            fiber::unwind();
        }
        self.over.set(true);
        (0..self.proxies.len()).for_each(|thread| self.wake(thread));
    }
}

fn release(held: &mut Held<'_>, which: impl Fn(usize) -> bool) {
    held.extract_if(.., |(monitor, _)| which(*monitor))
        .for_each(|(_, guard)| drop(ManuallyDrop::into_inner(guard)));
}
