//! Random multithreaded programs, checked step by step against a plain model of the object graph.
//!
//! Each node has a lock in the model, which is held across one access to it and never across a
//! safepoint. So threads run in parallel, and the model still knows what each load must return.
//! Edges lead only to deeper levels, which bounds the live data; a node's twin closes a cycle.

use std::ops::Range;
use std::sync::{Arc, Mutex, MutexGuard, RwLock};

use gclab_runtime::collector::Request;
use gclab_runtime::mutator::{Array, Global, Ref, Root, Scalars};
use gclab_runtime::plugin::About;
use gclab_runtime::{Barrier, Heap, Mutator, object};

use crate::{Checksum, Driver, Part, Plan, Rng, Workload, standard_settings};

object! {
    /// A node of the graph. Its edge 0 is `FIELD`, and the others are the elements of `EDGES`.
    pub struct Node {
        references { FIELD: Node, EDGES: Array<Node>, TWIN: Twin, BYTES: Scalars<u8> }
        scalars { ID: u32, STAMP: u64 }
    }

    /// Refers back to its node.
    pub struct Twin {
        references { NODE: Node }
        scalars {}
    }
}

const LEVELS: usize = 5;
const LOCALS_PER_LEVEL: usize = 2;
const CONTESTED_SLOTS: usize = 4;

/// What the model knows of a node. Its bytes follow from its id.
struct Expected {
    edges: Vec<Option<u32>>,
    stamp: u64,
    bytes: usize,
}

/// The model, and the node of level 0 through which threads meet.
pub struct Shared {
    nodes: RwLock<Vec<Arc<Mutex<Expected>>>>,
    top: Option<Global<Node>>,
    /// Nodes of level 1, in slots that threads race for with no lock.
    contested: Global<Array<Node>>,
}

/// A workload for testing collectors and barriers, not for timing them. It panics on a difference
/// between heap and model.
pub struct RandomProgram;

impl Workload for RandomProgram {
    const ABOUT: About = About {
        name: "random-program",
        summary: "random accesses of every kind, checked against a model",
        settings: &standard_settings("edges of the node that all threads share", 64, 100_000),
    };
    type Shared = Shared;

    fn share<B: Barrier>(m: &mut Mutator<'_, B>, plan: &Plan) -> Shared {
        let contested = {
            let (m, slots) = m.alloc_array(CONTESTED_SLOTS);
            m.share(slots.publish())
        };
        let mut shared = Shared { nodes: RwLock::default(), top: None, contested };
        let nothing = m.root(None);
        let top = shared.create(m, plan.size * plan.threads, 0, &nothing);
        shared.top = Some(m.share(m.get(&top)));
        shared
    }

    fn run<B: Barrier>(
        m: &mut Mutator<'_, B>,
        shared: &Shared,
        part: Part<'_>,
        driver: Driver<'_, B>,
    ) -> Checksum {
        let (heap, mut program) = (driver.heap(), Program::new(m, shared, part.rng));
        let checksum = driver.operate(m, |m| {
            program.step(m, Some(heap));
            1
        });
        program.check_all(m);
        checksum
    }
}

impl Shared {
    fn model(&self, id: u32) -> Arc<Mutex<Expected>> {
        self.nodes.read().expect("no writer panics")[id as usize].clone()
    }

    /// Adds a node to the model, and returns its id.
    fn expect(&self, elements: usize, bytes: usize, child: Option<u32>) -> u32 {
        let mut edges = vec![None; 1 + elements];
        edges[..2].fill(child);
        let mut nodes = self.nodes.write().expect("no writer panics");
        nodes.push(Arc::new(Mutex::new(Expected { edges, stamp: 0, bytes })));
        nodes.len() as u32 - 1
    }

    /// Copies `count` elements in the model, and runs `in_heap` before it unlocks the two nodes.
    fn copy(&self, ids: [u32; 2], [first, at]: [usize; 2], count: usize, in_heap: &dyn Fn()) {
        let edges = |first: usize| -> Range<usize> { first + 1..first + 1 + count };
        // Locked in the order of their ids, so that two copies cannot deadlock.
        let models = [ids[0].min(ids[1]), ids[0].max(ids[1])].map(|id| self.model(id));
        let mut guards: Vec<_> =
            models.iter().take(1 + usize::from(ids[0] != ids[1])).map(|model| lock(model)).collect();
        let copied = guards[usize::from(ids[0] > ids[1])].edges[edges(first)].to_vec();
        guards[usize::from(ids[1] > ids[0])].edges[edges(at)].copy_from_slice(&copied);
        in_heap();
    }

    /// A new node, whose field and first element are initialized to `child`.
    fn create<'h, B: Barrier>(
        &self,
        m: &mut Mutator<'h, B>,
        elements: usize,
        bytes: usize,
        child: &Root<'h, Node>,
    ) -> Root<'h, Node> {
        let id = self.expect(elements, bytes, id_of(m, m.try_get(child)));
        let data = m.alloc_scalars::<u8>(bytes).1.fill(|index| byte(id, index)).into_root();
        let (m, node, array) = m.alloc_after::<Node, _>(|m| {
            let (m, array) = m.alloc_array(elements);
            array.link(0, m.try_get(child)).publish()
        });
        let node = node.with(Node::ID, id).link(Node::FIELD, m.try_get(child)).link(Node::EDGES, array);
        node.link(Node::BYTES, m.get(&data)).into_root()
    }
}

/// Not generic, so that it is not compiled for each barrier set.
fn on_a_new_thread(work: Box<dyn FnOnce() + Send + '_>) {
    let ended = std::thread::scope(|scope| scope.spawn(work).join());
    ended.unwrap_or_else(|payload| std::panic::resume_unwind(payload));
}

fn byte(id: u32, index: usize) -> u8 {
    (id as usize * 31 + index * 7) as u8
}

fn id_of<B: Barrier>(m: &Mutator<'_, B>, node: Option<Ref<'_, Node>>) -> Option<u32> {
    node.map(|node| m.read(node, Node::ID))
}

fn lock(model: &Mutex<Expected>) -> MutexGuard<'_, Expected> {
    model.lock().expect("another thread found a difference")
}

/// One thread's random program.
struct Program<'a, 'h> {
    shared: &'a Shared,
    rng: Rng,
    /// Roots for each level.
    locals: Vec<Root<'h, Node>>,
}

/// Calls a mutator's method on edge `$edge` of `$node`, wherever that lies.
macro_rules! on_edge {
    ($m:ident.$method:ident($node:expr, $edge:expr $(, $argument:expr)*)) => {
        match $edge {
            0 => $m.$method($node, Node::FIELD $(, $argument)*),
            edge => $m.$method($m.follow($node, Node::EDGES), edge - 1 $(, $argument)*),
        }
    };
}

impl<'a, 'h> Program<'a, 'h> {
    fn new<B: Barrier>(m: &Mutator<'h, B>, shared: &'a Shared, rng: Rng) -> Self {
        let local =
            |index| m.root(shared.top.as_ref().filter(|_| index < LOCALS_PER_LEVEL).map(|top| m.shared(top)));
        Self { shared, rng, locals: (0..LEVELS * LOCALS_PER_LEVEL).map(local).collect() }
    }

    fn local(&mut self, level: usize) -> usize {
        level * LOCALS_PER_LEVEL + self.rng.below(LOCALS_PER_LEVEL)
    }

    fn step<B: Barrier>(&mut self, m: &mut Mutator<'h, B>, heap: Option<&Heap<B>>) {
        let level = self.rng.below(LEVELS - 1);
        let (upper, lower) = (self.local(level), self.local(level + 1));
        match self.rng.below(10_000) {
            0 => m.collect(Request::Full),
            1 => m.collect(Request::Concurrent),
            2 => m.collect(Request::Young),
            3..5 => heap.into_iter().for_each(|heap| self.start_guest(m, heap)),
            5..30 => m.blocking(std::thread::yield_now),
            30..200 => self.pass_through_global(m, lower),
            200..500 => m.set(&self.locals[lower], None),
            500..1000 => self.copy(m, upper, level),
            1000..1500 => self.check_scalars(m, m.try_get(&self.locals[lower])),
            1500..4000 => self.allocate(m, level + 1, lower),
            4000..5000 => self.race(m),
            _ => self.access(m, upper, lower),
        }
    }

    fn allocate<B: Barrier>(&mut self, m: &mut Mutator<'h, B>, level: usize, local: usize) {
        // Now and then long enough to be born old, and for a header of the long kind.
        let (elements, bytes) = match self.rng.below(1000) {
            0 => (4000 + self.rng.below(2000), 0),
            1 => (1, 30_000 + self.rng.below(10_000)),
            2..50 => (1 + self.rng.below(100), self.rng.below(1000)),
            _ => (1 + self.rng.below(3), self.rng.below(100)),
        };
        let child = if level + 1 < LEVELS { Some(self.local(level + 1)) } else { None };
        let child = m.root(child.and_then(|child| m.try_get(&self.locals[child])));
        self.locals[local] = self.shared.create(m, elements, bytes, &child);
        let (m, twin) = m.alloc::<Twin>();
        let node = m.get(&self.locals[local]);
        m.store(node, Node::TWIN, twin.link(Twin::NODE, node).publish());
    }

    /// Loads, stores or exchanges between an edge of one local and another local.
    fn access<B: Barrier>(&mut self, m: &Mutator<'h, B>, upper: usize, lower: usize) {
        let (Some(node), local) = (m.try_get(&self.locals[upper]), &self.locals[lower]) else { return };
        let (id, value) = (m.read(node, Node::ID), m.try_get(local));
        let model = self.shared.model(id);
        let mut model = lock(&model);
        let edge = self.rng.below(model.edges.len());
        let (expected, mut stored) = (model.edges[edge], id_of(m, value));
        let seen = match self.rng.below(8) {
            0..3 => {
                stored = expected;
                on_edge!(m.load(node, edge))
            }
            3..5 => {
                on_edge!(m.store(node, edge, value));
                model.edges[edge] = stored;
                return;
            }
            5..7 => on_edge!(m.swap(node, edge, value)),
            _ => {
                let seen = on_edge!(m.load(node, edge));
                let guess = if self.rng.below(4) == 0 { value } else { seen };
                let succeeded = on_edge!(m.compare_and_swap(node, edge, guess, value));
                assert_eq!(
                    succeeded,
                    id_of(m, guess) == expected,
                    "compare-and-swap on edge {edge} of node {id}"
                );
                stored = if succeeded { stored } else { expected };
                seen
            }
        };
        assert_eq!(id_of(m, seen), expected, "edge {edge} of node {id}");
        model.edges[edge] = stored;
        m.set(local, seen);
    }

    /// No model says which node it gets, but that must be whole.
    fn race<B: Barrier>(&mut self, m: &Mutator<'h, B>) {
        let (local, slot) = (self.local(1), self.rng.below(CONTESTED_SLOTS));
        let (slots, local) = (m.shared(&self.shared.contested), &self.locals[local]);
        let (value, mut seen) = (m.try_get(local), m.load(slots, slot));
        match self.rng.below(3) {
            0 => m.store(slots, slot, value),
            1 => seen = m.swap(slots, slot, value),
            _ => _ = m.compare_and_swap(slots, slot, seen, value),
        }
        self.check_scalars(m, seen);
        m.set(local, seen);
    }

    /// Copies elements between two nodes of one level, or within one.
    fn copy<B: Barrier>(&mut self, m: &Mutator<'h, B>, source: usize, level: usize) {
        let target = self.local(level);
        let (Some(from), Some(to)) = (m.try_get(&self.locals[source]), m.try_get(&self.locals[target]))
        else {
            return;
        };
        let ids = [from, to].map(|node| m.read(node, Node::ID));
        assert_eq!(from == to, ids[0] == ids[1], "the identity of nodes {ids:?}");
        let [from, to] = [from, to].map(|node| m.follow(node, Node::EDGES));
        let count = self.rng.below(m.length(from).min(m.length(to)).min(8) + 1);
        let [first, at] = [from, to].map(|array| self.rng.below(m.length(array) - count + 1));
        self.shared.copy(ids, [first, at], count, &|| m.copy(from, first..first + count, to, at));
    }

    /// Leaves a global root as a node's only one across a safepoint.
    fn pass_through_global<B: Barrier>(&mut self, m: &mut Mutator<'h, B>, local: usize) {
        let Some(global) = m.try_get(&self.locals[local]).map(|node| m.share(node)) else { return };
        m.set(&self.locals[local], None);
        m.poll();
        self.locals[local] = m.root(m.shared(&global));
    }

    /// Has a new thread attach, run a short program and exit.
    fn start_guest<B: Barrier>(&mut self, m: &mut Mutator<'h, B>, heap: &Heap<B>) {
        let (shared, rng) = (self.shared, Rng::new(self.rng.bits(), 0));
        let guest = move || {
            heap.attach(|m| {
                let mut program = Program::new(m, shared, rng);
                (0..200).for_each(|_| program.step(m, None));
            });
        };
        m.blocking(|| on_a_new_thread(Box::new(guest)));
    }

    fn check_scalars<B: Barrier>(&self, m: &Mutator<'h, B>, node: Option<Ref<'_, Node>>) {
        let Some(node) = node else { return };
        let id = m.read(node, Node::ID);
        let model = self.shared.model(id);
        let mut model = lock(&model);
        assert_eq!(m.read(node, Node::STAMP), model.stamp, "the stamp of node {id}");
        model.stamp += 1;
        m.write(node, Node::STAMP, model.stamp);
        let bytes = m.follow(node, Node::BYTES);
        assert_eq!(m.scalar_count(bytes), model.bytes, "the length of the bytes of node {id}");
        assert!(
            (0..model.bytes).all(|index| m.read(bytes, index) == byte(id, index)),
            "the bytes of node {id}"
        );
        let twin = m.load(node, Node::TWIN);
        assert!(twin.map_or(id == 0, |twin| m.follow(twin, Twin::NODE) == node), "the twin of node {id}");
    }

    /// Compares all that this thread can reach with the model.
    fn check_all<B: Barrier>(&self, m: &Mutator<'h, B>) {
        let mut seen = std::collections::HashSet::new();
        let mut pending: Vec<_> = self.locals.iter().filter_map(|local| m.try_get(local)).collect();
        while let Some(node) = pending.pop() {
            let id = m.read(node, Node::ID);
            if seen.insert(id) {
                self.check_scalars(m, Some(node));
                for (edge, &expected) in lock(&self.shared.model(id)).edges.iter().enumerate() {
                    let target = on_edge!(m.load(node, edge));
                    assert_eq!(id_of(m, target), expected, "edge {edge} of node {id}");
                    pending.extend(target);
                }
            }
        }
    }
}
