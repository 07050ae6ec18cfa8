//! A persistent trie: an update copies the path to its leaf, and shares the rest with the versions before.

#![forbid(unsafe_code)]

use gclab::extend::workload::*;

object! {
    /// A leaf has only a value, and any other node only children.
    struct Node {
        references { CHILDREN: Array<Node> }
        scalars { VALUE: u64 }
    }
}

const VERSIONS: Setting = Setting {
    name: "versions",
    help: "old versions that each thread keeps alive",
    kind: Kind::Count { default: 1000, min: 1, max: 1 << 24 },
};
const FAN_OUT: usize = 16;

pub struct Trie;

impl Workload for Trie {
    const ABOUT: About = About {
        name: "trie",
        summary: "makes a new version of a persistent trie, and reads an old one",
        settings: &{
            let [size, ops, warmup, rate] = standard_settings("keys", 500_000, 1_000_000);
            [size, ops, warmup, rate, VERSIONS]
        },
    };
    type Shared = ();

    fn share<B: Barrier>(_: &mut Mutator<'_, B>, _: &Plan) {}

    fn run<B: Barrier>(
        m: &mut Mutator<'_, B>,
        (): &(),
        part: Part<'_>,
        mut driver: Driver<'_, B>,
    ) -> Checksum {
        let Part { size, mut rng, options, .. } = part;
        let (depth, versions) = (size.ilog(FAN_OUT) + 1, options.number(&VERSIONS) as usize);
        let history = m.alloc_array::<Node>(versions).1.into_root();
        let mut newest = m.root(None);
        for key in 0..size {
            newest = with(m, &newest, depth, key, 0);
        }

        let stale_reads = driver.counter("stale_reads");
        let mut checksum = driver.operate(m, |m| {
            newest = with(m, &newest, depth, rng.below(size), rng.bits() >> 32);
            let (history, newest, key) = (m.get(&history), m.get(&newest), rng.below(size));
            let oldest = m.swap(history, rng.below(versions), newest).unwrap_or(newest);
            let value = get(m, oldest, depth, key);
            stale_reads.add((value != get(m, newest, depth, key)).into());
            value
        });

        for key in 0..size {
            checksum += get(m, m.get(&newest), depth, key);
            m.poll();
        }
        checksum
    }
}

fn digit(key: usize, level: u32) -> usize {
    key / FAN_OUT.pow(level) % FAN_OUT
}

/// It only loads, so it needs no root.
fn get<B: Barrier>(m: &Mutator<'_, B>, node: Ref<'_, Node>, depth: u32, key: usize) -> u64 {
    let child = |node, level| m.follow(m.follow(node, Node::CHILDREN), digit(key, level));
    m.read((0..depth).rev().fold(node, child), Node::VALUE)
}

/// A copy of `node` in which `key` has `value`. It allocates, so what it holds is in roots.
fn with<'h, B: Barrier>(
    m: &mut Mutator<'h, B>,
    node: &Root<'h, Node>,
    depth: u32,
    key: usize,
    value: u64,
) -> Root<'h, Node> {
    let Some(level) = depth.checked_sub(1) else {
        return m.alloc::<Node>().1.with(Node::VALUE, value).into_root();
    };
    let old = m.root(m.try_get(node).map(|node| m.follow(node, Node::CHILDREN)));
    let child = m.root(m.try_get(&old).and_then(|old| m.load(old, digit(key, level))));
    let child = with(m, &child, level, key, value);
    let (_, copy, children) = m.alloc_after::<Node, _>(|m| {
        let (m, children) = m.alloc_array(FAN_OUT);
        let children = children.publish();
        m.try_get(&old).inspect(|&old| m.copy(old, 0..FAN_OUT, children, 0));
        m.store(children, digit(key, level), m.get(&child));
        children
    });
    copy.link(Node::CHILDREN, children).into_root()
}
