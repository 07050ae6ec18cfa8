use gclab_collectors::parts::free_lists::FreeLists;
use gclab_runtime::address::{Address, Area};
use gclab_runtime::collector::Need;
use proptest::prelude::*;

#[derive(Clone, Debug)]
enum Step {
    Add(usize),
    Take(Need),
    Clear,
}

/// Small, around the end of the exact classes, or of any magnitude up to beyond the last class.
fn size() -> impl Strategy<Value = usize> {
    prop_oneof![1..8usize, 24..80usize, (0..34u32).prop_flat_map(|power| 1usize << power..2 << power)]
}

fn step() -> impl Strategy<Value = Step> {
    let need =
        (size(), prop_oneof![Just(0), size()]).prop_map(|(least, more)| Need { least, wanted: least + more });
    prop_oneof![1 => Just(Step::Add(0)), 40 => size().prop_map(Step::Add), 30 => need.prop_map(Step::Take), 1 => Just(Step::Clear)]
}

/// Removes a buffer from the model's holes. It must lie within one, which rules out any overlap.
fn carve(holes: &mut Vec<Area>, buffer: Area) {
    let index =
        holes.iter().position(|hole| buffer.within(*hole) == buffer).expect("a buffer that is not free");
    let hole = holes.swap_remove(index);
    holes.extend([Area { end: buffer.start, ..hole }, Area { start: buffer.end, ..hole }]);
}

fn take(lists: &mut FreeLists, holes: &mut Vec<Area>, need: Need) {
    let mut buffers = Vec::new();
    let taken = lists.take(need, &mut buffers);
    assert_eq!(
        taken > 0,
        holes.iter().any(|hole| hole.granules() >= need.least),
        "it fails only if no hole fits"
    );
    assert_eq!(taken, buffers.iter().map(|buffer| buffer.unused().granules()).sum());
    assert!(taken <= need.wanted);
    for buffer in buffers {
        assert!(buffer.area.granules() >= need.least);
        carve(holes, buffer.area);
    }
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn free_memory_is_handed_out_once(steps in prop::collection::vec(step(), 1..100)) {
        let (mut lists, mut holes, mut top) = (FreeLists::default(), Vec::new(), Address(1));
        for step in steps {
            match step {
                Step::Add(granules) => {
                    lists.add(Area::new(top, granules));
                    holes.push(Area::new(top, granules));
                    top = top + granules + 1;
                }
                Step::Take(need) => take(&mut lists, &mut holes, need),
                Step::Clear => {
                    lists.clear();
                    holes.clear();
                }
            }
            assert_eq!(lists.granules(), holes.iter().map(|hole| hole.granules()).sum());
        }
    }
}
