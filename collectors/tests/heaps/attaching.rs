use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use gclab_barriers::Card;
use gclab_collectors::{MarkCompact, Serial};
use gclab_runtime::Heap;
use gclab_runtime::barrier::NoBarrier;
use gclab_runtime::collector::{OutOfMemory, Request};
use gclab_runtime::memory::{Native, Wide};
use gclab_runtime::options::Options;

use crate::{Cell, HEAP_BYTES, assert_list, heap, list};

fn serial() -> Heap<Card> {
    heap::<Serial, _>(Options::default())
}

#[test]
fn heaps_in_one_process_pause_apart() {
    let (busy, quiet) = (serial(), serial());
    quiet.attach(|m| {
        let kept = list(m, 0..100);
        // This thread reaches no safepoint meanwhile, so a pause that wanted it would never end.
        let churn = || busy.attach(|m| (0..1000).for_each(|_| drop(list(m, 500..600))));
        std::thread::scope(|scope| scope.spawn(churn).join().unwrap());
        assert_list(m, &kept, 0..100);
    });
    assert!(!busy.events().snapshot().is_empty());
    assert_eq!(quiet.events().snapshot(), []);
}

#[test]
#[should_panic = "this thread already has a mutator"]
fn attaching_twice_is_refused() {
    let heap = serial();
    heap.attach(|_| heap.attach(|_| ()));
}

#[test]
#[should_panic = "this thread already has a mutator"]
fn so_is_attaching_to_another_kind_of_heap_from_a_safe_region() {
    let other = heap::<MarkCompact, NoBarrier<Native<Wide>>>(Options::default());
    serial().attach(|m| m.blocking(|| other.attach(|_| ())));
}

#[test]
#[should_panic = "this thread already has a mutator"]
fn a_refusal_leaves_the_thread_claimed() {
    let heap = serial();
    heap.attach(|_| {
        catch_unwind(AssertUnwindSafe(|| heap.attach(|_| ()))).unwrap_err();
        heap.attach(|_| ());
    });
}

#[test]
#[should_panic = "a global root of another heap"]
fn a_global_of_another_heap_is_refused() {
    // That heap is gone, so the next may well get its addresses.
    let global = serial().attach(|m| {
        let cell = list(m, 0..1);
        m.share(m.get(&cell))
    });
    serial().attach(|m| m.read(m.shared(&global), Cell::VALUE));
}

#[test]
fn a_thread_goes_on_after_a_panic_in_a_safe_region() {
    let heap = serial();
    heap.attach(|m| {
        let kept = list(m, 0..100);
        let before = m.get(&kept).object();
        let collect_and_panic = || {
            std::thread::scope(|scope| {
                scope.spawn(|| heap.attach(|m| m.collect(Request::Full))).join().unwrap()
            });
            resume_unwind(Box::new("in the safe region"))
        };
        let payload = catch_unwind(AssertUnwindSafe(|| m.blocking::<()>(collect_and_panic))).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&"in the safe region"));
        assert_ne!(m.get(&kept).object(), before);
        m.collect(Request::Full);
        assert_list(m, &kept, 0..100);
    });
    assert_eq!(heap.shut_down(), Ok(()));
}

#[test]
fn a_thread_that_dies_in_a_safe_region_holds_up_no_pause() {
    let heap = serial();
    let die = || heap.attach(|m| m.blocking::<()>(|| resume_unwind(Box::new(()))));
    std::thread::scope(|scope| scope.spawn(die).join().unwrap_err());
    heap.attach(|m| m.collect(Request::Full));
    assert_eq!(heap.shut_down(), Ok(()));
}

#[test]
fn the_heap_stays_whole_after_out_of_memory() {
    serial().attach(|m| {
        let kept = list(m, 0..100);
        let too_many = catch_unwind(AssertUnwindSafe(|| drop(list(m, 0..HEAP_BYTES))));
        let too_large = catch_unwind(AssertUnwindSafe(|| drop(m.alloc_array::<Cell>(u32::MAX as usize))));
        assert!(too_many.unwrap_err().is::<OutOfMemory>() && too_large.unwrap_err().is::<OutOfMemory>());
        let new = list(m, 0..10_000);
        assert_list(m, &new, 0..10_000);
        assert_list(m, &kept, 0..100);
    });
}
