//! Short-lived binary trees beside a forest of long-lived ones: allocation and survival.

use gclab_runtime::mutator::Ref;
use gclab_runtime::plugin::About;
use gclab_runtime::{Barrier, Mutator, object};

use crate::{Checksum, Driver, Part, Plan, Workload, standard_settings};

object! {
    struct Node {
        references { LEFT: Node, RIGHT: Node }
        scalars { VALUE: u32 }
    }
}

const KEPT_DEPTH: usize = 6;

/// The `trees` workload.
pub struct Trees;

impl Workload for Trees {
    const ABOUT: About = About {
        name: "trees",
        summary: "builds and sums a binary tree; one in four replaces a long-lived one",
        settings: &standard_settings("long-lived trees, of 127 nodes each", 20_000, 300_000),
    };
    type Shared = ();

    fn share<B: Barrier>(_: &mut Mutator<'_, B>, _: &Plan) {}

    fn run<B: Barrier>(m: &mut Mutator<'_, B>, (): &(), part: Part<'_>, driver: Driver<'_, B>) -> Checksum {
        let Part { size, mut rng, .. } = part;
        let forest = m.alloc_array::<Node>(size).1.into_root();
        for index in 0..size {
            let (m, tree) = bottom_up(m, KEPT_DEPTH, index as u32);
            m.store(m.get(&forest), index, tree);
        }

        let mut checksum = driver.operate(m, |m| {
            let depth = 4 + 2 * rng.below(4);
            let value = rng.below(1 << 20) as u32;
            let (m, tree) =
                if rng.below(2) == 0 { bottom_up(m, depth, value) } else { top_down(m, depth, value) };
            if depth == KEPT_DEPTH {
                m.store(m.get(&forest), rng.below(size), tree);
            }
            sum(m, tree)
        });

        for index in 0..size {
            checksum += sum(m, m.follow(m.get(&forest), index));
            m.poll();
        }
        checksum
    }
}

type Tree<'m, 'h, B> = (&'m Mutator<'h, B>, Ref<'m, Node>);

#[inline(always)]
fn leaf<'m, 'h, B: Barrier>(m: &'m mut Mutator<'h, B>, value: u32) -> Tree<'m, 'h, B> {
    let (m, node) = m.alloc::<Node>();
    (m, node.with(Node::VALUE, value).publish())
}

/// Children first, so every store initializes.
#[inline(always)]
fn bottom_up<'m, 'h, B: Barrier>(m: &'m mut Mutator<'h, B>, depth: usize, value: u32) -> Tree<'m, 'h, B> {
    fn branch<'m, 'h, B: Barrier>(m: &'m mut Mutator<'h, B>, depth: usize, value: u32) -> Tree<'m, 'h, B> {
        let left = {
            let (m, left) = bottom_up(m, depth - 1, value + 1);
            m.root(left)
        };
        let (m, node, right) = m.alloc_after::<Node, _>(|m| bottom_up(m, depth - 1, value + 2).1);
        (
            m,
            node.link(Node::LEFT, m.try_get(&left))
                .link(Node::RIGHT, right)
                .with(Node::VALUE, value)
                .publish(),
        )
    }
    if depth == 0 { leaf(m, value) } else { branch(m, depth, value) }
}

/// Parents first, so every store takes the barrier.
#[inline(always)]
fn top_down<'m, 'h, B: Barrier>(m: &'m mut Mutator<'h, B>, depth: usize, value: u32) -> Tree<'m, 'h, B> {
    fn branch<'m, 'h, B: Barrier>(m: &'m mut Mutator<'h, B>, depth: usize, value: u32) -> Tree<'m, 'h, B> {
        let node = m.alloc::<Node>().1.with(Node::VALUE, value).into_root();
        {
            let (m, left) = top_down(m, depth - 1, value + 1);
            m.store(m.get(&node), Node::LEFT, left);
        }
        let (m, right) = top_down(m, depth - 1, value + 2);
        let node = m.get(&node);
        m.store(node, Node::RIGHT, right);
        (m, node)
    }
    if depth == 0 { leaf(m, value) } else { branch(m, depth, value) }
}

fn sum<B: Barrier>(m: &Mutator<'_, B>, node: Ref<'_, Node>) -> u64 {
    let below = |field| m.load(node, field).map_or(0, |child| sum(m, child));
    u64::from(m.read(node, Node::VALUE)) + below(Node::LEFT) + below(Node::RIGHT)
}
