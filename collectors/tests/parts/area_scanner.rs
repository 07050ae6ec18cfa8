use gclab_collectors::parts::starts::AreaScanner;
use gclab_runtime::address::{Address, Area, Position, Slot};
use gclab_runtime::memory::{Narrow, Native, Wide, Width};
use proptest::prelude::*;

use crate::bare::with_heap;

/// Allocates arrays of these lengths, of which only some get a start bit, and scans areas that are each
/// some granules after the last one, or before it.
fn assert_scans<W: Width>(arrays: &[(usize, bool)], areas: &[(isize, usize)]) {
    with_heap::<Native<W>>(1 << 20, |heap, insides| {
        let (arena, mut all) = (insides.arena, Vec::new());
        heap.attach(|m| {
            for &(length, has_bit) in arrays {
                let array = m.alloc_array::<()>(length).1.publish().object();
                if has_bit {
                    insides.bitmap.set::<false>(array);
                    all.extend(arena.slots(array, arena.header(array)).iter().map(|slot| (array, slot)));
                }
            }
        });
        all.sort();
        let (mut scanner, mut area) = (AreaScanner::new(arena, insides.bitmap), Area::default());
        for &(gap, granules) in areas {
            area = Area::new(Address(area.end.0.saturating_add_signed(gap)), granules);
            let mut found = Vec::new();
            scanner.scan(area, |array, slots| found.extend(slots.iter().map(|slot| (array, slot))));
            let lies_within = |slot: Slot| (area.start..area.end).contains(&slot.address());
            let expected: Vec<_> = all.iter().copied().filter(|&(_, slot)| lies_within(slot)).collect();
            assert_eq!(found, expected, "in {area:?}");
        }
    });
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn it_finds_each_slot_of_an_area_once(
        arrays in prop::collection::vec((prop_oneof![5 => 0..12usize, 1 => 0..600usize], prop::bool::weighted(0.7)), 0..60),
        areas in prop::collection::vec((prop_oneof![3 => Just(0), 6 => 0..80isize, 1 => -300..0isize], 0..100usize), 1..40),
    ) {
        assert_scans::<Narrow>(&arrays, &areas);
        assert_scans::<Wide>(&arrays, &areas);
    }
}
