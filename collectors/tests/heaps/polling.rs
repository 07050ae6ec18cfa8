//! The kinds of poll, the timer and the time-out.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use gclab_collectors::MarkCompact;
use gclab_runtime::barrier::NoBarrier;
use gclab_runtime::collector::{HeapFailed, Request};
use gclab_runtime::options::Options;
use gclab_runtime::pause::TIMEOUTS;
use gclab_runtime::polling::Poll;
use gclab_runtime::{Heap, Mutator};

use crate::pauses::{named, pauses};
use crate::{assert_list, heap, list};

const POLLS: &[&str] = if cfg!(target_arch = "x86_64") { &["flag", "page"] } else { &["flag"] };

fn polling_by(poll: &'static str) -> Heap<NoBarrier> {
    heap::<MarkCompact, _>(Options::default().with("poll", poll))
}

fn is_due(m: &Mutator<'_, NoBarrier>) -> bool {
    match m.kind_of_poll() {
        Poll::Flag(poll) => poll.is_due(),
        Poll::Page(poll) => poll.is_due(),
    }
}

fn poll_by_kind(m: &mut Mutator<'_, NoBarrier>) {
    if is_due(m) {
        m.stop();
    }
}

/// A thread that does nothing but poll has its list moved under it.
fn assert_stops(heap: &Heap<NoBarrier>, poll: fn(&mut Mutator<'_, NoBarrier>)) {
    heap.attach(|m| {
        let kept = list(m, 0..100);
        let before = m.get(&kept).object();
        std::thread::scope(|scope| {
            let collecting = scope.spawn(|| heap.attach(|m| (0..5).for_each(|_| m.collect(Request::Full))));
            while !collecting.is_finished() {
                poll(m);
            }
        });
        assert_ne!(m.get(&kept).object(), before);
        assert_list(m, &kept, 0..100);
    });
}

#[test]
fn every_kind_of_poll_stops_a_thread_in_heaps_side_by_side() {
    std::thread::scope(|scope| {
        for &poll in POLLS {
            scope.spawn(move || assert_stops(&polling_by(poll), |m| m.poll()));
            scope.spawn(move || assert_stops(&polling_by(poll), poll_by_kind));
        }
    });
}

#[test]
fn a_handshake_stops_a_polling_thread_and_leaves_no_poll_due() {
    for &poll in POLLS {
        let heap = polling_by(poll);
        let shake_hands = || {
            let mut roots = 0;
            // SAFETY: it only counts roots.
            unsafe {
                heap.as_collector(|_, context| {
                    for thread in context.other_threads() {
                        context.handshake("count", &thread, |held| held.visit_roots(|_| roots += 1));
                    }
                });
            }
            roots
        };
        heap.attach(|m| {
            let _kept = list(m, 0..1);
            std::thread::scope(|scope| {
                let shaking = scope.spawn(shake_hands);
                while !shaking.is_finished() {
                    m.poll();
                }
                assert_eq!(shaking.join().unwrap(), 1);
            });
            assert!(!is_due(m));
        });
    }
}

#[test]
fn a_poll_unwinds_once_the_heap_has_failed() {
    for &poll in POLLS {
        let heap = polling_by(poll);
        heap.attach(|m| {
            // SAFETY: it touches no object.
            let fail = || unsafe { heap.as_collector(|_, _| panic!("a broken collector")) };
            std::thread::scope(|scope| scope.spawn(fail).join().unwrap_err());
            for poll in [poll_by_kind, |m: &mut Mutator<'_, _>| m.poll()] {
                assert!(catch_unwind(AssertUnwindSafe(|| poll(m))).unwrap_err().is::<HeapFailed>());
            }
        });
    }
}

#[test]
fn the_timer_pauses_without_collecting_and_leaves_threads_time_to_run() {
    for &poll in POLLS {
        let options = Options::default().with("poll", poll).with("safepoint_rate", 100_000);
        let heap = heap::<MarkCompact, NoBarrier>(options);
        heap.attach(|m| {
            let kept = list(m, 0..100);
            let (before, seen) = (m.get(&kept).object(), pauses(&heap).len());
            while pauses(&heap).len() < seen + 5 {
                m.poll();
            }
            assert_eq!(m.get(&kept).object(), before);
        });
        assert!(pauses(&heap).iter().all(|pause| (pause.name, pause.cause) == ("safepoint", Some("timer"))));
        assert_eq!(heap.shut_down(), Ok(()));
    }
}

#[test]
fn a_thread_that_does_not_stop_is_named_and_the_pause_goes_on_when_it_does() {
    let heap = &heap::<MarkCompact, NoBarrier>(Options::default().with("safepoint_timeout", 1_000_000));
    let is_named = || named(heap, TIMEOUTS).iter().any(|event| event.slowest.as_deref() == Some("stuck"));
    let is_attached = &AtomicBool::new(false);
    let stick = move |m: &mut Mutator<'_, _>| {
        is_attached.store(true, SeqCst);
        while !is_named() {
            std::thread::sleep(Duration::from_millis(1));
        }
        m.poll();
    };
    std::thread::scope(|scope| {
        std::thread::Builder::new()
            .name("stuck".into())
            .spawn_scoped(scope, move || heap.attach(stick))
            .unwrap();
        while !is_attached.load(SeqCst) {
            std::thread::yield_now();
        }
        heap.attach(|m| m.collect(Request::Full));
    });
    assert_eq!(pauses(heap).len(), 1);
}

/// Each case runs in a process of its own, since it ends that.
#[cfg(target_arch = "x86_64")]
mod foreign_faults {
    use std::hint::black_box;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Output};

    use super::*;

    const CASE: &str = "GCLAB_FAULT";

    fn run(case: &str) -> Output {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command
            .args(["--ignored", "--exact", "polling::foreign_faults::child"])
            .env(CASE, case)
            .output()
            .unwrap()
    }

    fn recurse(depth: u64) -> u64 {
        if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
    }

    extern "C" fn exit_with_42(_: libc::c_int) {
        // SAFETY: it may be called in a signal handler.
        unsafe { libc::_exit(42) }
    }

    #[test]
    #[ignore = "the other tests here run it"]
    fn child() {
        let Ok(case) = std::env::var(CASE) else { return };
        // SAFETY: the handlers are valid. The read is of an unmapped page, and ends the process.
        unsafe {
            libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 });
            match &*case {
                "handled" => _ = libc::signal(libc::SIGSEGV, exit_with_42 as *const () as usize),
                "unhandled" => _ = libc::signal(libc::SIGSEGV, libc::SIG_DFL),
                _ => {}
            }
            let heap = polling_by("page");
            assert_stops(&heap, |m| m.poll());
            heap.attach(|_| match &*case {
                "overflow" => recurse(0),
                _ => black_box(std::ptr::without_provenance::<u8>(8)).read_volatile().into(),
            });
        }
    }

    #[test]
    fn go_to_the_handler_that_was_there() {
        assert_eq!(run("handled").status.code(), Some(42));
        assert!(String::from_utf8_lossy(&run("overflow").stderr).contains("has overflowed its stack"));
    }

    #[test]
    fn otherwise_end_the_process() {
        for case in ["unhandled", "left to Rust"] {
            assert_eq!(run(case).status.signal(), Some(libc::SIGSEGV), "{case}");
        }
    }
}
