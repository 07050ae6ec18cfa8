use std::ops::Range;

use gclab_runtime::address::{Address, Area};
use gclab_runtime::memory::Native;
use gclab_runtime::side::Bitmap;
use proptest::prelude::*;

use crate::bare::with_heap;

const BITS: usize = 5 * 64;

#[derive(Clone, Debug)]
enum Change {
    Set(usize),
    Clear(usize),
    SetInWord(usize, u64),
    SetArea(Range<usize>),
    ClearArea(Range<usize>),
}

/// Often at or beside the edge of a word.
fn bound() -> impl Strategy<Value = usize> {
    let edge =
        (0..=BITS / 64, 0..3usize).prop_map(|(word, step)| (word * 64 + step).saturating_sub(1).min(BITS));
    prop_oneof![0..=BITS, edge]
}

fn range() -> impl Strategy<Value = Range<usize>> {
    (bound(), bound()).prop_map(|(a, b)| a.min(b)..a.max(b))
}

fn change() -> impl Strategy<Value = Change> {
    prop_oneof![
        (0..BITS).prop_map(Change::Set),
        (0..BITS).prop_map(Change::Clear),
        (0..BITS / 64, any::<u64>()).prop_map(|(word, bits)| Change::SetInWord(word, bits)),
        range().prop_map(Change::SetArea),
        range().prop_map(Change::ClearArea),
    ]
}

fn area(range: &Range<usize>) -> Area {
    Area::new(Address(range.start), range.len())
}

struct Modelled<const LANE: usize, const LANES: usize>(Bitmap<Native, LANE, LANES>, Vec<bool>);

impl<const LANE: usize, const LANES: usize> Modelled<LANE, LANES> {
    fn new(bitmap: Bitmap<Native, LANE, LANES>) -> Self {
        Self(bitmap, vec![false; BITS])
    }

    fn apply<const SHARED: bool>(&mut self, change: &Change) {
        let Self(bitmap, model) = self;
        match change.clone() {
            Change::Set(bit) => {
                assert_eq!(bitmap.set::<SHARED>(Address(bit)), !std::mem::replace(&mut model[bit], true));
            }
            Change::Clear(bit) => {
                bitmap.clear::<SHARED>(Address(bit));
                model[bit] = false;
            }
            Change::SetInWord(word, bits) => {
                bitmap.set_in_word(word, bits);
                (0..64).for_each(|bit| model[word * 64 + bit] |= bits >> bit & 1 != 0);
            }
            Change::SetArea(range) => {
                bitmap.set_area::<SHARED>(area(&range));
                model[range].fill(true);
            }
            Change::ClearArea(range) => {
                bitmap.clear_area(area(&range));
                model[range].fill(false);
            }
        }
    }

    fn compare(&self, range: &Range<usize>) {
        let (Self(bitmap, model), area) = (self, area(range));
        assert_eq!(&(0..BITS).map(|bit| bitmap.get(Address(bit))).collect::<Vec<_>>(), model);
        let those = |wanted| range.clone().filter(move |&bit| model[bit] == wanted).map(Address);
        assert_eq!(bitmap.find(area, true), those(true).next());
        assert_eq!(bitmap.find(area, false), those(false).next());
        assert_eq!(bitmap.find_last(area), those(true).next_back());
        assert_eq!(bitmap.count(area), those(true).count());
        let mut visited = Vec::new();
        bitmap.for_each(area, |address| visited.push(address));
        assert_eq!(visited, those(true).collect::<Vec<_>>());
    }
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    /// The two bitmaps of the marks share a table, and must not disturb each other.
    #[test]
    fn a_bitmap_is_a_vector_of_bools(steps in prop::collection::vec((change(), change(), range()), 1..30)) {
        with_heap::<Native>(64 << 10, |_, insides| {
            let mut alone = Modelled::new(insides.bitmap);
            let (mut reached, mut live) = (Modelled::new(insides.marks.reached()), Modelled::new(insides.marks.live()));
            for (first, second, range) in &steps {
                alone.apply::<true>(first);
                reached.apply::<false>(first);
                live.apply::<true>(second);
                alone.compare(range);
                reached.compare(range);
                live.compare(range);
            }
        });
    }
}
