//! Exactly what a conservative scan keeps.

use gclab_barriers::{Card, Satb};
use gclab_collectors::mark_sweep::Concurrent;
use gclab_collectors::parts::steps::Steps;
use gclab_collectors::{MarkSweep, Serial};
use gclab_runtime::address::Position;
use gclab_runtime::barrier::NoBarrier;
use gclab_runtime::collector::{AnyCollector, Request};
use gclab_runtime::events::EventKind;
use gclab_runtime::memory::Native;
use gclab_runtime::mutator::{Array, Ref, Scalars};
use gclab_runtime::options::Options;
use gclab_runtime::stack::{Code, HEAP_ORIGIN};
use gclab_runtime::{Barrier, Heap, HeapConfig, Mutator};

use crate::{HEAP_BYTES, heap};

fn options(roots: &'static str) -> Options {
    Options::default().with("roots", roots).with("floating_garbage", true)
}

fn address<T>(object: Ref<'_, T>) -> u64 {
    HEAP_ORIGIN + object.object().offset() as u64
}

/// Collects with `word` in a slot that no map names, and returns the bytes that were kept in vain.
fn retained<B: Barrier>(heap: &Heap<B>, m: &mut Mutator<'_, B>, word: u64, request: Request) -> u64 {
    let mut code = Code::default();
    let method = code.method(1);
    let (number, site) = (code.number(method, 0), code.site(method, &[]));
    m.frames(&code.into(), |frames| {
        frames.enter(method);
        frames.set_number(number, word);
        frames.at(site).collect(request);
        frames.leave();
    });
    let last = heap.events().snapshot().into_iter().rfind(|event| event.name == "floating_garbage_bytes");
    let Some(EventKind::Count(bytes)) = last.map(|event| event.kind) else { panic!("nothing was measured") };
    bytes
}

fn a_word_keeps_just_the_object_it_points_into<B: Barrier>(heap: &Heap<B>, kept: u64) {
    const BYTES: i64 = 8 + 40_000;
    heap.attach(|m| {
        for (offset, is_inside) in
            [(0, true), (1, true), (BYTES - 1, true), (BYTES, false), (-1, false), (1 << 40, false)]
        {
            let start = address(m.alloc_scalars::<u8>(40_000).1.publish());
            let word = start.wrapping_add_signed(offset);
            assert_eq!(
                retained(heap, m, word, Request::Concurrent),
                kept * u64::from(is_inside),
                "at {offset}"
            );
            assert_eq!(retained(heap, m, start - HEAP_ORIGIN, Request::Concurrent), 0);
            assert_eq!(retained(heap, m, start, Request::Concurrent), 0, "a freed object came back");
        }
    });
}

#[test]
fn only_a_conservative_scan_keeps_what_a_number_points_into() {
    for (roots, kept) in [("precise", 0), ("conservative", 40_008)] {
        a_word_keeps_just_the_object_it_points_into(&heap::<MarkSweep, NoBarrier>(options(roots)), kept);
        let concurrent = options(roots).with("concurrent", true);
        a_word_keeps_just_the_object_it_points_into(&heap::<MarkSweep, Satb>(concurrent), kept);
    }
}

#[test]
fn a_fallback_does_not_revive_what_a_sweep_has_begun_to_free() {
    let heap = heap::<MarkSweep, Satb>(
        options("conservative").with("concurrent", true).with("start_occupancy", 1.0),
    );
    // A dead holder in the last block of the sweep refers to a dead array in the first, which a live one ends.
    let (holder, _live) = heap.attach(|m| {
        let target = m.alloc_scalars::<u8>(4_000).1.into_root();
        let live = m.alloc_scalars::<u8>(HEAP_BYTES as usize * 3 / 4).1.into_root();
        let (m, holder) = m.alloc_array::<Scalars<u8>>(4_000);
        let holder: Ref<'_, Array<_>> = holder.link(0, m.get(&target)).publish();
        (address(holder), m.share(m.get(&live)))
    });
    // SAFETY: these are the collector's own steps, in their order.
    unsafe {
        heap.as_collector(|collector, context| {
            let collector: &Concurrent<Native> = (collector as &dyn std::any::Any).downcast_ref().unwrap();
            let cycle = collector.controller().cycle(context);
            let mut marker = collector.initial_mark(&cycle).unwrap();
            collector.pause_remark(&cycle, &mut marker).unwrap();
        });
    }
    heap.attach(|m| {
        // This sweeps the first block alone, and reuses the array's memory.
        m.alloc_scalars::<u8>(1_000).1.publish();
        retained(&heap, m, holder, Request::Full);
    });
    let found = heap.events().snapshot().into_iter().rfind(|event| event.name == "roots_found");
    assert_eq!(found.unwrap().kind, EventKind::Count(1));
}

#[test]
fn a_moving_collector_refuses_with_the_reason() {
    let config = HeapConfig { options: options("conservative"), ..HeapConfig::new(HEAP_BYTES) };
    let refusal = Heap::<Card>::new(&AnyCollector::of::<Serial>(), &config).err().unwrap();
    assert!(refusal.key == "roots" && refusal.reason.contains("when its object moves"), "{refusal}");
}
