//! What tells the card barriers apart.

use gclab_barriers::{Card, CardInitializing, CardObject, CardOldToYoung};
use gclab_collectors::counters::RIDER_CARD_BYTES;
use gclab_collectors::{MarkCompact, Serial, rider};
use gclab_runtime::Barrier;
use gclab_runtime::collector::Request;
use gclab_runtime::events::EventKind;
use gclab_runtime::options::Options;
use gclab_runtime::plugin::Role;

use crate::pauses::named;
use crate::{Cell, HEAP_BYTES, assert_list, heap, list};

const CARD: u64 = 512;
const LENGTH: usize = 1000;

/// How many old cards are dirtied by an initializing store, by two stores of an old object far into an
/// array, and by two of a young one.
fn dirtied<B: Barrier>() -> [u64; 3] {
    let heap = heap::<MarkCompact, B>(rider::carrying(Options::default(), Role::Remembering, true));
    let mut seen = 0;
    let mut new_cards = || {
        let counts = named(&heap, RIDER_CARD_BYTES).into_iter().skip(seen).inspect(|_| seen += 1);
        counts
            .map(|event| if let EventKind::Count(bytes) = event.kind { bytes.div_ceil(CARD) } else { 0 })
            .sum()
    };
    heap.attach(|m| {
        let array = m.alloc_array::<Cell>(LENGTH).1.into_root();
        let old = m.alloc::<Cell>().1.link(Cell::NEXT, None).into_root();
        m.collect(Request::Full);
        let initializing = new_cards();
        [LENGTH / 2, LENGTH - 1].into_iter().for_each(|index| m.store(m.get(&array), index, m.get(&old)));
        m.collect(Request::Full);
        let old_to_old = new_cards();
        m.alloc_scalars::<u8>(HEAP_BYTES as usize / 2).1.publish();
        let young = list(m, 0..1);
        [LENGTH / 2, LENGTH - 1].into_iter().for_each(|index| m.store(m.get(&array), index, m.get(&young)));
        m.collect(Request::Full);
        [initializing, old_to_old, new_cards()]
    })
}

#[test]
fn each_variant_dirties_what_it_says() {
    assert_eq!(dirtied::<Card>(), [0, 2, 2]);
    assert_eq!(dirtied::<CardOldToYoung>(), [0, 0, 2]);
    assert_eq!(dirtied::<CardObject>(), [0, 1, 1]);
    assert_eq!(dirtied::<CardInitializing>(), [1, 2, 2]);
}

#[test]
fn an_objects_card_stands_for_all_of_a_long_array() {
    heap::<Serial, CardObject>(Options::default()).attach(|m| {
        let array = m.alloc_array::<Cell>(LENGTH).1.into_root();
        m.collect(Request::Full);
        let young = list(m, 0..10);
        m.store(m.get(&array), LENGTH - 1, m.get(&young));
        drop(young);
        // The second finds the slot by the card that the first recorded.
        (0..2).for_each(|_| m.collect(Request::Young));
        assert_list(m, &m.root(m.load(m.get(&array), LENGTH - 1)), 0..10);
    });
}
