use gclab_runtime::address::{Address, GRANULE, Object};
use gclab_runtime::arena::Arena;
use gclab_runtime::header::Header;
use gclab_runtime::memory::{Memory, Narrow, Native, Wide, Width, Word};
use proptest::prelude::*;

use crate::bare::with_heap;

/// The largest number that a header's fields hold. Longer arrays are described another way.
const FIELD_MAX: usize = 4095;

/// Often near where that happens, for each size of element.
fn length() -> impl Strategy<Value = usize> {
    let near_limit = (0..4u32, 0..40usize).prop_map(|(shift, step)| (FIELD_MAX << shift) + 10 - step);
    prop_oneof![1 => 0..20usize, 1 => 0..40_000usize, 4 => near_limit]
}

fn assert_array<M: Memory>(
    arena: Arena<M>,
    array: Object,
    length: usize,
    element_bytes: usize,
    slots: usize,
) {
    let granules = (2 * M::Width::BYTES + length * element_bytes).div_ceil(GRANULE);
    let mut aged = arena.header(array);
    for age in 0..=Header::MAX_AGE {
        for kept in [true, false] {
            let header = Header::from_bits(aged.with_kept(true).with_kept(kept).bits::<M::Width>());
            assert_eq!(
                (header.age(), header.is_kept(), header.is_array(), header.forwardee()),
                (age, kept, true, None)
            );
            assert_eq!((arena.granules(array, header), arena.slots(array, header).len()), (granules, slots));
            assert_eq!(header.has_references(), slots > 0);
        }
        aged = if age < Header::MAX_AGE { aged.older() } else { aged };
    }
    assert_eq!(arena.length(array), length);
}

fn assert_arrays<W: Width>(length: usize) {
    with_heap::<Native<W>>(1 << 20, |heap, insides| {
        heap.attach(|m| {
            let check = |array, element_bytes, slots| {
                assert_array(insides.arena, array, length, element_bytes, slots)
            };
            check(m.alloc_array::<()>(length).1.publish().object(), W::BYTES, length);
            check(m.alloc_scalars::<u8>(length).1.publish().object(), 1, 0);
            check(m.alloc_scalars::<i16>(length).1.publish().object(), 2, 0);
            check(m.alloc_scalars::<f32>(length).1.publish().object(), 4, 0);
            check(m.alloc_scalars::<u64>(length).1.publish().object(), 8, 0);
        });
    });
}

fn assert_forwarding<W: Width>(granules_below_reach: usize) {
    let copy = Object::at(Address(W::REACH as usize / GRANULE - granules_below_reach));
    assert_eq!(Header::from_bits(Header::forwarding_to(copy).bits::<W>()).forwardee(), Some(copy));
}

proptest! {
    #![proptest_config(crate::seeded(600))]

    #[test]
    fn a_header_describes_its_array_at_any_age(length in length()) {
        assert_arrays::<Narrow>(length);
        assert_arrays::<Wide>(length);
    }

    #[test]
    fn a_header_forwards_to_anywhere_within_reach(below in prop_oneof![1..4usize, 1..1usize << 31]) {
        assert_forwarding::<Narrow>(below);
        assert_forwarding::<Wide>(below);
    }
}
