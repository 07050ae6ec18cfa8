use std::marker::PhantomData;

use gclab_runtime::barrier::{ArrayCopy, Barrier, NoBarrier, Write};
use gclab_runtime::collector::Request;
use gclab_runtime::memory::{Atomic, Memory};
use gclab_runtime::mutator::{Array, Frames, Global, Root};
use gclab_runtime::plugin::About;
use gclab_runtime::roles::{Contract, Roles};
use gclab_runtime::setup::BarrierSetup;
use gclab_runtime::side::Shared;
use gclab_runtime::stack::{Code, Cursor, Local, Number, Site};
use gclab_runtime::{Heap, object};

type Mutator<'h> = gclab_runtime::Mutator<'h, NoBarrier>;

object! {
    struct Node { references { NEXT: Node } scalars { VALUE: u32 } }
    struct Leaf { references {} scalars { WEIGHT: u32 } }
}

fn a_ref_cannot_cross_a_safepoint<'h>(m: &mut Mutator<'h>, root: &Root<'h, Node>) {
    let node = m.get(root);
    //~ E0502: let _ = m.alloc::<Node>();
    //~ E0502: let _ = m.alloc_array::<Node>(1);
    //~ E0502: let _ = m.alloc_scalars::<u8>(1);
    //~ E0502: m.poll();
    //~ E0502: m.blocking(|| ());
    //~ E0502: m.collect(Request::Full);
    m.read(node, Node::VALUE);
    m.collect(Request::Full);
}

fn nor_can_a_loaded_one<'h>(m: &mut Mutator<'h>, root: &Root<'h, Node>) {
    let next = m.follow(m.get(root), Node::NEXT);
    //~ E0502: m.poll();
    m.read(next, Node::VALUE);
}

fn nor_a_swapped_one<'h>(m: &mut Mutator<'h>, root: &Root<'h, Node>) {
    let old = m.swap(m.get(root), Node::NEXT, None);
    //~ E0502: m.poll();
    m.set(root, old);
}

fn nor_one_from_a_global(m: &mut Mutator<'_>, global: &Global<Node>) {
    let node = m.shared(global);
    //~ E0502: m.poll();
    m.read(node, Node::VALUE);
}

fn nor_a_published_one(m: &mut Mutator<'_>) {
    let node = m.alloc::<Node>().1.publish();
    //~ E0499: m.poll();
    node.object();
}

fn nor_one_made_for_an_allocation(m: &mut Mutator<'_>) {
    let (_, _, leaf) = m.alloc_after::<Node, Leaf>(|m| m.alloc().1.publish());
    //~ E0499: m.poll();
    leaf.object();
}

fn a_fresh_object_cannot_cross_a_safepoint(m: &mut Mutator<'_>) {
    let (_, fresh) = m.alloc::<Node>();
    //~ E0499: let _ = m.alloc::<Node>();
    //~ E0499: m.poll();
    //~ E0499: m.blocking(|| ());
    //~ E0499: m.collect(Request::Full);
    fresh.publish();
}

fn a_published_object_takes_no_store_without_a_barrier(m: &mut Mutator<'_>) {
    let (m, fresh) = m.alloc::<Node>();
    let node = fresh.publish();
    //~ E0382: let _ = fresh.link(Node::NEXT, node);
    m.store(node, Node::NEXT, node);
}

fn only_a_global_enters_a_safe_region<'h>(m: &mut Mutator<'h>, root: Root<'h, Node>) {
    let node = m.get(&root);
    let global = m.share(node);
    //~ E0277: m.blocking(move || node.object());
    //~ E0277: m.blocking(move || drop(root));
    //~ E0277: m.blocking(|| drop(&root));
    m.blocking(move || drop(global));
}

fn only_a_global_enters_another_thread<'h>(m: &mut Mutator<'h>, root: Root<'h, Node>) {
    let (m, fresh) = m.alloc::<Node>();
    let node = m.get(&root);
    let global = m.share(node);
    std::thread::scope(|scope| {
        //~ E0277: scope.spawn(move || drop(node.object()));
        //~ E0277: scope.spawn(|| drop(node.object()));
        //~ E0277: scope.spawn(move || drop(root));
        //~ E0277: scope.spawn(move || drop(fresh));
        //~ E0277: scope.spawn(move || m.allocated());
        scope.spawn(move || drop(global));
    });
}

fn only_a_global_outlives_attach(heap: &Heap<NoBarrier>) {
    //~ E0521: let mut kept = None; heap.attach(|m| kept = Some(m.alloc::<Node>().1.publish()));
    //~ E0521: let mut kept = None; heap.attach(|m| kept = Some(m.root::<Node>(None)));
    let mut kept = None;
    heap.attach(|m| {
        let (m, node) = m.alloc::<Node>();
        kept = Some(m.share(node.publish()));
    });
}

fn a_root_belongs_to_its_attachment<'h>(m: &Mutator<'h>, root: &Root<'h, Node>, heap: &Heap<NoBarrier>) {
    //~ E0521: heap.attach(|other| drop(other.get(root)));
    m.get(root);
}

fn fields_have_types<'h>(m: &Mutator<'h>, roots: &(Root<'h, Node>, Root<'h, Leaf>, Root<'h, Array<Node>>)) {
    let (node, leaf, nodes) = (m.get(&roots.0), m.get(&roots.1), m.get(&roots.2));
    //~ E0277: m.store(node, Node::NEXT, leaf);
    //~ E0277: m.store(nodes, 0, leaf);
    //~ E0277: m.load(leaf, Node::NEXT);
    //~ E0277: m.read(node, Leaf::WEIGHT);
    //~ E0277: m.load(node, 0usize);
    //~ E0277: m.load(node, Node::VALUE);
    //~ E0277: m.write(node, Node::NEXT, 1);
    //~ E0308: m.write(node, Node::VALUE, 1u64);
    //~ E0133: gclab_runtime::mutator::Field::<Node, Leaf>::new(0);
    m.store(node, Node::NEXT, node);
    m.store(nodes, 0, node);
    m.write(node, Node::VALUE, m.read(leaf, Leaf::WEIGHT));
}

fn a_frame_reaches_a_safepoint_only_at_a_site(frames: &mut Frames<'_, '_, NoBarrier>, site: Site) {
    //~ E0596: frames.poll();
    //~ E0596: let _ = frames.alloc::<Node>();
    frames.at(site).poll();
}

fn a_frame_is_not_written_at_a_site(frames: &mut Frames<'_, '_, NoBarrier>, site: Site, number: Number) {
    let m = frames.at(site);
    //~ E0502: frames.set_number(number, 1);
    m.poll();
}

fn a_ref_from_a_frame_cannot_cross_a_site(
    frames: &mut Frames<'_, '_, NoBarrier>,
    site: Site,
    local: Local<Node>,
) {
    let node = frames.local(local);
    //~ E0502: frames.at(site);
    frames.set_local(local, node);
}

fn nor_leave_the_frames(m: &mut Mutator<'_>, code: Code, local: Local<Node>) {
    //~ E0521: let mut kept = None; m.frames(&code.into(), |frames| kept = frames.local(local));
}

fn variables_have_types(
    frames: &Frames<'_, '_, NoBarrier>,
    node: Local<Node>,
    leaf: Local<Leaf>,
    cursor: Cursor<Node>,
) {
    //~ E0277: frames.set_local(node, frames.local(leaf));
    //~ E0308: frames.set_number(node, 1);
    //~ E0277: frames.aim(cursor, 0);
    frames.set_local(node, frames.local(node));
}

fn a_barrier_holds_only_state_that_a_model_can_see<M: Memory>() {
    //~ E0277: is_barrier::<Holding<M, std::sync::atomic::AtomicU64>>();
    //~ E0277: is_barrier::<Holding<M, std::sync::Mutex<u64>>>();
    //~ E0277: is_barrier::<Holding<M, std::sync::Arc<u64>>>();
    is_barrier::<Holding<M, Shared<Atomic<M, u64>>>>();
}

fn is_barrier<B: Barrier>() {}

#[derive(Clone, Copy)]
struct Holding<M, State>(State, PhantomData<M>);

/// Without this, the cases above could be failing on the bound below and not on the trait's.
fn every_barrier_is_copy<B: Barrier>(barrier: B) -> [B; 2] {
    [barrier, barrier]
}

// SAFETY: it claims no role.
unsafe impl<M: Memory, State: Copy + Send + Sync + 'static> Barrier for Holding<M, State> {
    type Memory = M;
    type On<N: Memory> = Holding<N, State>;
    type Thread = ();

    const ABOUT: About = <NoBarrier>::ABOUT;
    const CONTRACT: Contract = Contract::NONE;

    fn new(_: &mut BarrierSetup<'_, '_, M>) -> Self {
        unimplemented!()
    }

    fn roles(self) -> Roles {
        Roles::default()
    }

    fn write<R>(&self, (): &(), _: Write, commit: impl FnOnce() -> R) -> R {
        commit()
    }

    fn copy<R>(&self, (): &(), _: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        commit()
    }
}
