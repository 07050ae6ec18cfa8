use std::collections::BTreeSet;

use gclab_collectors::parts::crew::Crew;
use gclab_collectors::parts::marker::{Marker, Slice};
use gclab_collectors::parts::pieces::PIECE_ENTRIES;
use gclab_runtime::address::Object;
use gclab_runtime::memory::Native;
use gclab_runtime::roles::MarkWork;
use gclab_runtime::side::{Color, Marks};
use proptest::prelude::*;

use crate::bare::with_heap;

/// Makes a white object for each list of `edges`, which refers to the objects of those numbers.
fn with_graph(edges: &[Vec<usize>], test: impl FnOnce(Marker<Native>, Marks<Native>, &[Object])) {
    with_heap::<Native>(1 << 20, |heap, insides| {
        let (arena, mut objects) = (insides.arena, Vec::new());
        heap.attach(|m| {
            objects.extend(edges.iter().map(|edges| m.alloc_array::<()>(edges.len()).1.publish().object()));
        });
        for (&object, edges) in objects.iter().zip(edges) {
            for (slot, &target) in arena.slots(object, arena.header(object)).iter().zip(edges) {
                arena.store(slot, Some(objects[target]));
            }
        }
        test(Marker::new(arena, insides.marks, false), insides.marks, &objects);
    });
}

#[test]
fn logs_do_not_wait_behind_a_long_list() {
    const LIST: usize = 10_000;
    let edges: Vec<_> = (1..LIST).map(|next| vec![next]).chain(vec![Vec::new(); 5]).collect();
    with_graph(&edges, |mut marker, marks, objects| {
        let (list, logged) = objects.split_at(LIST);
        logged.iter().for_each(|&object| marker.shade_batch(vec![object; PIECE_ENTRIES]));
        marker.shade(&list[..1]);
        list[1..3].chunks(1).for_each(|link| marker.rescan(link));
        marker.advance(&Crew::new(1), Slice { quanta: 8, ..Slice::UNLIMITED });
        assert!(logged.iter().all(|&object| !marks.is_white(object)));
        assert!(marks.is_white(list[LIST - 1]), "the slice was long enough for any order");
    });
}

#[test]
fn white_entries_are_traced_before_more_are_shaded() {
    with_graph(&vec![Vec::new(); 16 * PIECE_ENTRIES], |mut marker, marks, objects| {
        marker.shade(objects);
        marker.advance(&Crew::new(1), Slice { quanta: 16, ..Slice::UNLIMITED });
        let count = |color| objects.iter().filter(|&&object| marks.color(object) == color).count();
        assert!(count(Color::Black) > 0);
        assert!(count(Color::Grey) <= 2 * PIECE_ENTRIES);
    });
}

fn graphs() -> impl Strategy<Value = Vec<Vec<usize>>> {
    (1..3_000usize).prop_flat_map(|count| prop::collection::vec(prop::collection::vec(0..count, 0..3), count))
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn it_marks_exactly_what_the_logs_reach_however_it_is_sliced(
        edges in graphs(),
        batches in prop::collection::vec(
            (any::<u16>(), prop_oneof![Just(PIECE_ENTRIES), 0..3 * PIECE_ENTRIES], 0..4usize),
            1..8,
        ),
        workers in 1..4usize,
    ) {
        with_graph(&edges, |mut marker, marks, objects| {
            let (crew, mut grey, mut reachable) = (Crew::new(workers), Vec::new(), BTreeSet::new());
            for &(first, length, quanta) in &batches {
                let batch = (0..length).map(|entry| (usize::from(first) + entry / 16) % objects.len());
                grey.extend(batch.clone());
                marker.shade_batch(batch.map(|number| objects[number]).collect());
                if quanta > 0 {
                    marker.advance(&crew, Slice { quanta, ..Slice::UNLIMITED });
                }
            }
            marker.finish(&crew);
            while let Some(number) = grey.pop() {
                if reachable.insert(number) {
                    grey.extend(&edges[number]);
                }
            }
            for (number, &object) in objects.iter().enumerate() {
                assert_eq!(marks.is_black(object), reachable.contains(&number), "object {number}");
                assert_eq!(marks.is_white(object), !reachable.contains(&number), "object {number}");
            }
        });
    }
}
