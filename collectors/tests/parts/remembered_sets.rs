use std::collections::BTreeSet;

use gclab_runtime::memory::Native;
use gclab_runtime::options::Options;
use proptest::prelude::*;

use crate::bare::{SET_CARDS, SET_REGIONS, with_options};

/// Cards from a few sources, so that lists fill and bitmaps run out.
fn insertions() -> impl Strategy<Value = Vec<(usize, usize)>> {
    (1..=SET_REGIONS)
        .prop_flat_map(|sources| prop::collection::vec((0..3usize, 0..sources * SET_CARDS), 0..400))
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn a_set_covers_every_card_added(sparse in 0..6u64, fine in 0..12u64, rounds in [insertions(), insertions()]) {
        let options = Options::default().with("sparse_cards", sparse).with("fine_tables", fine);
        with_options::<Native>(64 << 10, options, |_, insides| {
            // The second round finds whatever draining left behind.
            for insertions in &rounds {
                insertions.iter().for_each(|&(target, card)| insides.sets.add(target, card));
                for target in 0..3 {
                    let added: BTreeSet<_> = insertions.iter().filter(|added| added.0 == target).map(|added| added.1).collect();
                    assert!(added.iter().all(|&card| insides.sets.covers(target, card)));

                    let (size, mut drained) = (insides.sets.cards_into(target), BTreeSet::new());
                    insides.sets.drain(target, &mut |card| assert!(drained.insert(card)));
                    assert_eq!((drained.len(), insides.sets.cards_into(target)), (size, 0));
                    let sources = |cards: &BTreeSet<usize>| cards.iter().map(|card| card / SET_CARDS).collect::<BTreeSet<_>>();
                    assert!(drained.is_superset(&added) && sources(&drained) == sources(&added));
                    // Only coarsening loses precision.
                    assert!(drained == added || sources(&added).len() as u64 > fine);
                }
            }
        });
    }
}
