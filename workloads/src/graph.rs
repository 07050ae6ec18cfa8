//! A random graph that is walked and rewired: old-to-old stores and remembered sets.

use gclab_runtime::mutator::{Array, Field, Ref, Scalars};
use gclab_runtime::plugin::About;
use gclab_runtime::{Barrier, Mutator, object};

use crate::{Checksum, Driver, Part, Plan, Rng, Workload, standard_settings};

object! {
    struct Vertex {
        references { A: Vertex, B: Vertex, C: Vertex, D: Vertex, LABEL: Scalars<u64> }
        scalars { ID: u32 }
    }
}

const EDGES: [Field<Vertex, Vertex>; 4] = [Vertex::A, Vertex::B, Vertex::C, Vertex::D];
const LABEL_WORDS: usize = 12;

/// The `graph` workload.
pub struct Graph;

impl Workload for Graph {
    const ABOUT: About = About {
        name: "graph",
        summary: "exchanges four pairs of edges, and replaces two vertices",
        settings: &standard_settings("vertices, of four edges each", 200_000, 2_000_000),
    };
    type Shared = ();

    fn share<B: Barrier>(_: &mut Mutator<'_, B>, _: &Plan) {}

    fn run<B: Barrier>(m: &mut Mutator<'_, B>, (): &(), part: Part<'_>, driver: Driver<'_, B>) -> Checksum {
        let Part { size, mut rng, .. } = part;
        let vertices = m.alloc_array::<Vertex>(size).1.into_root();
        for index in 0..size {
            let (m, vertex) = vertex(m, index as u32);
            m.store(m.get(&vertices), index, vertex);
        }
        for index in 0..size {
            let vertices = m.get(&vertices);
            link_at_random(m, m.follow(vertices, index), vertices, &mut rng);
            m.poll();
        }

        let mut checksum = driver.operate(m, |m| {
            let total = exchange_edges(m, m.get(&vertices), &mut rng);
            for _ in 0..2 {
                let (m, fresh) = vertex(m, rng.below(1 << 30) as u32);
                replace_a_vertex(m, m.get(&vertices), fresh, &mut rng);
            }
            total
        });

        for index in 0..size {
            let vertex = m.follow(m.get(&vertices), index);
            for edge in EDGES {
                checksum += m.read(m.follow(m.follow(vertex, edge), Vertex::LABEL), LABEL_WORDS - 1);
            }
            m.poll();
        }
        checksum
    }
}

type Vertices<'m> = Ref<'m, Array<Vertex>>;

#[inline(always)]
fn vertex<'m, 'h, B: Barrier>(m: &'m mut Mutator<'h, B>, id: u32) -> (&'m Mutator<'h, B>, Ref<'m, Vertex>) {
    let (m, vertex, label) = m.alloc_after::<Vertex, _>(|m| {
        m.alloc_scalars::<u64>(LABEL_WORDS).1.with(LABEL_WORDS - 1, id.into()).publish()
    });
    (m, vertex.with(Vertex::ID, id).link(Vertex::LABEL, label).publish())
}

#[inline(always)]
fn pick<'m, B: Barrier>(m: &'m Mutator<'_, B>, vertices: Vertices<'_>, rng: &mut Rng) -> Ref<'m, Vertex> {
    m.follow(vertices, rng.below(m.length(vertices)))
}

#[inline(always)]
fn link_at_random<B: Barrier>(
    m: &Mutator<'_, B>,
    vertex: Ref<'_, Vertex>,
    vertices: Vertices<'_>,
    rng: &mut Rng,
) {
    for edge in EDGES {
        m.store(vertex, edge, pick(m, vertices, rng));
    }
}

#[inline(always)]
fn exchange_edges<B: Barrier>(m: &Mutator<'_, B>, vertices: Vertices<'_>, rng: &mut Rng) -> u64 {
    let mut total = 0;
    for edge in EDGES {
        let from = pick(m, vertices, rng);
        let to = m.follow(from, edge);
        total += u64::from(m.read(to, Vertex::ID));
        let other = pick(m, vertices, rng);
        m.store(from, edge, m.load(other, edge));
        m.store(other, edge, to);
    }
    total
}

#[inline(always)]
fn replace_a_vertex<B: Barrier>(
    m: &Mutator<'_, B>,
    vertices: Vertices<'_>,
    fresh: Ref<'_, Vertex>,
    rng: &mut Rng,
) {
    link_at_random(m, fresh, vertices, rng);
    let index = rng.below(m.length(vertices));
    // A retired vertex loses its edges, which keeps the live set bounded.
    for edge in EDGES {
        m.store(m.follow(vertices, index), edge, None);
    }
    m.store(vertices, index, fresh);
}
