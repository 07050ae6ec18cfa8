//! What a workload may count on, on real heaps.

mod attaching;
mod cards;
mod conservative;
mod frames;
mod pauses;
mod polling;
mod requests;
mod timing;

use gclab_runtime::collector::AnyCollector;
use gclab_runtime::mutator::Root;
use gclab_runtime::options::Options;
use gclab_runtime::{Barrier, Collector, Heap, HeapConfig, Mutator, object};

const HEAP_BYTES: u64 = 1 << 20;

object! {
    struct Cell { references { NEXT: Cell } scalars { VALUE: u64 } }
}

fn heap<C: Collector, B: Barrier>(options: Options) -> Heap<B> {
    let config = HeapConfig { bytes: HEAP_BYTES, gc_threads: 2, check_heap: true, options };
    Heap::new(&AnyCollector::of::<C>(), &config).unwrap()
}

/// A list of these values, with garbage between its cells so that a compaction moves them.
fn list<'h, B: Barrier>(
    m: &mut Mutator<'h, B>,
    values: impl DoubleEndedIterator<Item = u64>,
) -> Root<'h, Cell> {
    let head = m.root(None);
    for value in values.rev() {
        m.alloc::<Cell>().1.publish();
        let (m, cell) = m.alloc::<Cell>();
        m.set(&head, cell.with(Cell::VALUE, value).link(Cell::NEXT, m.try_get(&head)).publish());
    }
    head
}

#[track_caller]
fn assert_list<'h, B: Barrier>(m: &Mutator<'h, B>, head: &Root<'h, Cell>, values: impl Iterator<Item = u64>) {
    let cells = std::iter::successors(m.try_get(head), |&cell| m.load(cell, Cell::NEXT));
    assert_eq!(cells.map(|cell| m.read(cell, Cell::VALUE)).collect::<Vec<_>>(), values.collect::<Vec<_>>());
}
