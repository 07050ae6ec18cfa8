//! The safepoint protocol on its own: threads poll, block, pause each other, shake hands, come and go.
//!
//! The oracle is a counter for each thread. The thread increments it while running, and a coordinator
//! while it believes the thread stopped, each with a load and a store. If they ever overlap, or the
//! protocol fails to order them, an increment is lost. The engines find deadlocks by themselves.

use std::cell::Cell;
use std::fmt::{self, Display, Formatter};

use gclab_collectors::NoCollector;
use gclab_runtime::barrier::NoBarrier;
use gclab_runtime::collector::AnyCollector;
use gclab_runtime::context::Context;
use gclab_runtime::memory::Atomic;
use gclab_runtime::memory::Ordering::Relaxed;
use gclab_runtime::{Heap, HeapConfig};

use crate::engine::Engine;
use crate::explain::Note;

/// What a thread does between two increments of its counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Poll,
    /// Enters and leaves a safe region.
    Block,
    Pause,
    /// Stops the other thread alone. It has an oracle only if there is just one.
    Handshake,
}

/// A list of actions for each thread. Each attaches first and exits last, whenever it is scheduled.
#[derive(Clone, Debug)]
pub struct Protocol(Vec<Vec<Action>>);

/// Every way to fill lists of at most these lengths with `items`, the shortest first.
pub fn sequences<T: Copy>(lengths: &[usize], items: &[T]) -> Vec<Vec<Vec<T>>> {
    fn extended<T: Clone>(lists: &[Vec<T>], items: &[T]) -> Vec<Vec<T>> {
        lists
            .iter()
            .flat_map(|list| items.iter().map(|item| [list, std::slice::from_ref(item)].concat()))
            .collect()
    }
    let mut all = lengths.iter().fold(vec![Vec::new()], |all, &length| {
        let by_length = std::iter::successors(Some(vec![Vec::new()]), |lists| Some(extended(lists, items)));
        extended(&all, &by_length.take(length + 1).flatten().collect::<Vec<_>>())
    });
    all.sort_by_key(|lists| lists.iter().map(Vec::len).sum::<usize>());
    all
}

impl Protocol {
    /// Every choice of up to `lengths[thread]` actions, with a pause or handshake first in thread 0.
    pub fn all(lengths: &[usize], actions: &[Action]) -> Vec<Self> {
        let mut all = sequences(lengths, actions);
        all.retain(|threads| matches!(threads[0].first(), Some(Action::Pause | Action::Handshake)));
        all.into_iter().map(Self).collect()
    }

    pub fn execute<E: Engine>(&self) -> Result<(), String> {
        let heap = Heap::<NoBarrier<E>>::new(&AnyCollector::of::<NoCollector>(), &HeapConfig::new(64));
        let heap = &heap.map_err(|refusal| refusal.to_string())?;
        let counters: Vec<_> = self.0.iter().map(|_| Counter::<E>::default()).collect();
        let run = &|thread: usize, context: &Context<'_, E>| {
            counters[thread].increment();
            for &action in &self.0[thread] {
                E::note(|| Note::Statement(format!("{action:?}").to_lowercase()).into());
                act(action, context, &counters);
                counters[thread].increment();
            }
        };
        // SAFETY: no object exists.
        let thread = |thread| move || unsafe { heap.as_collector(|_, context| run(thread, context)) };
        let mut threads: Vec<_> = (0..self.0.len()).map(thread).collect();
        E::note(|| Note::Start.into());
        E::concurrently(&mut threads.iter_mut().map(|thread| thread as &mut dyn FnMut()).collect::<Vec<_>>());
        let lost =
            counters.iter().position(|counter| counter.value.load(Relaxed) != counter.increments.get());
        lost.map_or(Ok(()), |thread| Err(format!("thread {thread} ran while it was taken to be stopped")))
    }
}

fn act<E: Engine>(action: Action, context: &Context<'_, E>, counters: &[Counter<E>]) {
    match action {
        Action::Poll => context.poll(),
        Action::Block => context.blocking(|| ()),
        Action::Pause => context.pause("check", |_| counters.iter().for_each(Counter::increment)),
        Action::Handshake => context.other_threads().iter().for_each(|other| {
            context.handshake("check", other, |_| counters.iter().for_each(Counter::increment))
        }),
    }
}

struct Counter<E> {
    value: Atomic<E, u32>,
    /// Outside the model, which is sound here: only the total is read, at the end.
    increments: Cell<u32>,
}

impl<E: Engine> Default for Counter<E> {
    fn default() -> Self {
        Self { value: Atomic::default(), increments: Cell::new(0) }
    }
}

impl<E: Engine> Counter<E> {
    fn increment(&self) {
        self.value.store(self.value.load(Relaxed) + 1, Relaxed);
        self.increments.set(self.increments.get() + 1);
    }
}

impl Display for Protocol {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        for (thread, actions) in self.0.iter().enumerate() {
            let actions: String =
                actions.iter().map(|action| format!("{action:?}, ").to_lowercase()).collect();
            writeln!(out, "thread {thread}: attach, {actions}exit")?;
        }
        Ok(())
    }
}
