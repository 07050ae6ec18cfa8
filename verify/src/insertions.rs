//! G1's remembered sets on their own: threads add cards to one set while it promotes and coarsens.
//!
//! The oracle is that draining the set gives every card that was added.

use std::any::Any;
use std::fmt::{self, Display, Formatter};

use gclab_barriers::remembered_sets::RememberedSets;
use gclab_runtime::barrier::NoBarrier;
use gclab_runtime::collector::{AnyCollector, Buffer, Collector, Instance, Need, OutOfMemory, Request};
use gclab_runtime::context::Context;
use gclab_runtime::memory::Memory;
use gclab_runtime::options::Options;
use gclab_runtime::plugin::About;
use gclab_runtime::setup::{CollectorSetup, Geometry};
use gclab_runtime::{Heap, HeapConfig};

use crate::engine::Engine;
use crate::explain::Note;
use crate::protocol::sequences;

const SOURCES: usize = 2;
const CARDS: usize = 2;
const TARGET: usize = SOURCES;

/// The cards to add before the threads start, and then those of each thread. There is one bitmap.
#[derive(Clone, Debug)]
pub struct Insertions {
    sparse_cards: u64,
    lists: Vec<Vec<usize>>,
}

impl Insertions {
    /// Every choice of up to so many cards for each list, with no sparse list and with one of one card.
    pub fn all(lengths: &[usize]) -> Vec<Self> {
        let mut all = sequences(lengths, &Vec::from_iter(0..SOURCES * CARDS));
        all.retain(|lists| lists[1..].iter().all(|list| !list.is_empty()));
        all.into_iter()
            .flat_map(|lists| [0, 1].map(|sparse_cards| Self { sparse_cards, lists: lists.clone() }))
            .collect()
    }

    pub fn execute<E: Engine>(&self) -> Result<(), String> {
        let options = Options::default().with("sparse_cards", self.sparse_cards).with("fine_tables", 1);
        let heap = Heap::<NoBarrier<E>>::new(
            &AnyCollector::of::<Bare>(),
            &HeapConfig { options, ..HeapConfig::new(64) },
        );
        let heap = heap.map_err(|refusal| refusal.to_string())?;
        // SAFETY: no object exists, and the heap outlives this copy of the sets.
        let sets = unsafe {
            heap.as_collector(|bare, _| (bare as &dyn Any).downcast_ref::<Sets<E>>().map(|sets| sets.0))
        };
        let sets = sets.expect("that is the heap's collector");
        let add = |list: &Vec<usize>| {
            for &card in list {
                E::note(|| Note::Statement(format!("add {}", name(card))).into());
                sets.add(TARGET, card);
            }
        };
        E::note(|| Note::Start.into());
        add(&self.lists[0]);
        let mut threads: Vec<_> = self.lists[1..].iter().map(|list| move || add(list)).collect();
        E::concurrently(&mut threads.iter_mut().map(|thread| thread as &mut dyn FnMut()).collect::<Vec<_>>());
        let mut covered = Vec::new();
        sets.drain(TARGET, &mut |card| covered.push(card));
        let lost = self.lists.iter().flatten().find(|card| !covered.contains(card));
        lost.map_or(Ok(()), |&card| Err(format!("the set does not cover {}", name(card))))
    }
}

fn name(card: usize) -> String {
    format!("card {} of region {}", card % CARDS, card / CARDS)
}

impl Display for Insertions {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "sparse_cards: {}, fine_tables: 1", self.sparse_cards)?;
        for (index, list) in self.lists.iter().enumerate() {
            let who = index.checked_sub(1).map_or("at first".into(), |thread| format!("thread {thread}"));
            writeln!(out, "{who}: [{}]", list.iter().map(|&card| name(card)).collect::<Vec<_>>().join(", "))?;
        }
        Ok(())
    }
}

/// A collector that only holds the sets, since nothing else can make side tables.
struct Bare;
struct Sets<M: Memory>(RememberedSets<M>);

// SAFETY: it hands out no memory.
unsafe impl Collector for Bare {
    const ABOUT: About = About { name: "bare", summary: "remembered sets alone", settings: &[] };
    const COUNTERS: &[&str] = &[];

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        setup.barriers(Geometry::default());
        Box::new(Sets(RememberedSets::new(setup, SOURCES + 1, CARDS)))
    }
}

impl<M: Memory> Instance<M> for Sets<M> {
    fn refill(&self, _: &Context<'_, M>, _: Need, _: &mut Vec<Buffer>) -> Result<(), OutOfMemory> {
        Err(OutOfMemory)
    }

    fn retire(&self, _: &[Buffer]) {}

    fn collect(&self, _: &Context<'_, M>, _: Request) {}
}
