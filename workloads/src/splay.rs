//! A splay tree with steady insertion and removal: every lookup rewrites old objects.

use gclab_runtime::mutator::{Field, Ref, Root, Scalars};
use gclab_runtime::plugin::About;
use gclab_runtime::{Barrier, Mutator, object};

use crate::{Checksum, Driver, Part, Plan, Workload, standard_settings};

object! {
    struct Node {
        references { LEFT: Node, RIGHT: Node, PAYLOAD: Scalars<u64> }
        scalars { KEY: u64 }
    }

    /// `HEADER` is the node from which a splay hangs its two side trees.
    struct Tree {
        references { ROOT: Node, HEADER: Node }
        scalars {}
    }
}

const PAYLOAD_WORDS: usize = 32;

/// The `splay` workload.
pub struct Splay;

impl Workload for Splay {
    const ABOUT: About = About {
        name: "splay",
        summary: "inserts a node into a splay tree, and removes one",
        settings: &standard_settings("nodes, with 256 bytes of payload each", 220_000, 1_200_000),
    };
    type Shared = ();

    fn share<B: Barrier>(_: &mut Mutator<'_, B>, _: &Plan) {}

    fn run<B: Barrier>(m: &mut Mutator<'_, B>, (): &(), part: Part<'_>, driver: Driver<'_, B>) -> Checksum {
        let Part { size, mut rng, .. } = part;
        let (_, tree, header) = m.alloc_after::<Tree, _>(|m| m.alloc::<Node>().1.publish());
        let tree = tree.link(Tree::HEADER, header).into_root();
        for _ in 0..size {
            insert(m, &tree, rng.bits() >> 1);
        }

        let mut checksum = driver.operate(m, |m| {
            insert(m, &tree, rng.bits() >> 1);
            remove_near(m, m.get(&tree), rng.bits() >> 1)
        });

        while m.load(m.get(&tree), Tree::ROOT).is_some() {
            checksum += remove_near(m, m.get(&tree), 0);
            m.poll();
        }
        checksum
    }
}

type Side = Field<Node, Node>;

/// Top-down splaying: brings the node with `key`, or a neighbour, to the root.
fn splay<B: Barrier>(m: &Mutator<'_, B>, tree: Ref<'_, Tree>, key: u64) {
    let header = m.follow(tree, Tree::HEADER);
    let (mut smaller, mut larger, mut at) = (header, header, m.follow(tree, Tree::ROOT));
    loop {
        let here = m.read(at, Node::KEY);
        let went_on = if key < here {
            descend(m, &mut at, &mut larger, (Node::LEFT, Node::RIGHT), |child| key < child)
        } else {
            key > here && descend(m, &mut at, &mut smaller, (Node::RIGHT, Node::LEFT), |child| key > child)
        };
        if !went_on {
            break;
        }
    }
    m.store(smaller, Node::RIGHT, m.load(at, Node::LEFT));
    m.store(larger, Node::LEFT, m.load(at, Node::RIGHT));
    m.store(at, Node::LEFT, m.load(header, Node::RIGHT));
    m.store(at, Node::RIGHT, m.load(header, Node::LEFT));
    m.store(header, Node::LEFT, None);
    m.store(header, Node::RIGHT, None);
    m.store(tree, Tree::ROOT, at);
}

/// Goes down on the `near` side, rotating first if the key `lies_beyond` the child, and hangs what it
/// passes from `side_tree`. Returns false at the bottom.
#[inline(always)]
fn descend<'m, B: Barrier>(
    m: &'m Mutator<'_, B>,
    at: &mut Ref<'m, Node>,
    side_tree: &mut Ref<'m, Node>,
    (near, far): (Side, Side),
    lies_beyond: impl Fn(u64) -> bool,
) -> bool {
    let Some(mut next) = m.load(*at, near) else { return false };
    if lies_beyond(m.read(next, Node::KEY)) {
        m.store(*at, near, m.load(next, far));
        m.store(next, far, *at);
        *at = next;
        let Some(grandchild) = m.load(*at, near) else { return false };
        next = grandchild;
    }
    m.store(*side_tree, near, *at);
    (*side_tree, *at) = (*at, next);
    true
}

fn insert<'h, B: Barrier>(m: &mut Mutator<'h, B>, tree: &Root<'h, Tree>, key: u64) {
    let (m, node, payload) = m.alloc_after::<Node, _>(|m| {
        m.alloc_scalars::<u64>(PAYLOAD_WORDS).1.with(PAYLOAD_WORDS - 1, key >> 32).publish()
    });
    let (tree, node) = (m.get(tree), node.with(Node::KEY, key).link(Node::PAYLOAD, payload).publish());
    if m.load(tree, Tree::ROOT).is_some() {
        splay(m, tree, key);
        let root = m.follow(tree, Tree::ROOT);
        let (near, far) =
            if key < m.read(root, Node::KEY) { (Node::LEFT, Node::RIGHT) } else { (Node::RIGHT, Node::LEFT) };
        m.store(node, near, m.load(root, near));
        m.store(node, far, root);
        m.store(root, near, None);
    }
    m.store(tree, Tree::ROOT, node);
}

fn remove_near<B: Barrier>(m: &Mutator<'_, B>, tree: Ref<'_, Tree>, key: u64) -> u64 {
    splay(m, tree, key);
    let gone = m.follow(tree, Tree::ROOT);
    if let Some(left) = m.load(gone, Node::LEFT) {
        m.store(tree, Tree::ROOT, left);
        splay(m, tree, u64::MAX >> 1);
        m.store(m.follow(tree, Tree::ROOT), Node::RIGHT, m.load(gone, Node::RIGHT));
    } else {
        m.store(tree, Tree::ROOT, m.load(gone, Node::RIGHT));
    }
    m.read(m.follow(gone, Node::PAYLOAD), PAYLOAD_WORDS - 1)
}
