//! Every way for an exploration to end early: none may look like a pass, abort, leak or print.

use std::assert_matches;
use std::panic::{self, AssertUnwindSafe};
use std::process::Command;
use std::rc::Rc;
use std::sync::atomic::AtomicU64;

use gclab_runtime::memory::Ordering::Relaxed;
use gclab_runtime::memory::{Atomic, Gang, Memory, Monitor};
use gclab_verify::engine::{Engine, Kind, Limits, Loom, Outcome, Tso};

/// Makes each generic function a test of both engines.
macro_rules! on_both {
    ($($test:ident),*) => {
        mod tso { $(#[test] fn $test() { super::$test::<super::Tso>() })* }
        mod loom { $(#[test] fn $test() { super::$test::<super::Loom>() })* }
    };
}

on_both!(
    opposite_lock_orders_deadlock,
    a_lost_signal_deadlocks,
    a_panic_fails_and_every_thread_unwinds,
    cleanup_may_use_a_monitor_that_another_thread_holds,
    a_destructor_that_waits_forever_spoils_only_its_os_thread,
    the_execution_budget_is_exact,
    endless_loops_are_incomplete,
    hidden_state_is_incomplete,
    too_many_threads_are_incomplete,
    os_threads_explore_independently
);

/// The message of an exploration that must fail.
fn failure<E: Engine>(mut execution: impl FnMut()) -> String {
    match explore::<E>(Limits::default(), &mut execution) {
        Outcome::Failed { message, .. } => message,
        outcome => panic!("expected a failure, not {outcome:?}"),
    }
}

/// The reason of an exploration that must be incomplete.
fn incomplete<E: Engine>(limits: Limits, mut execution: impl FnMut()) -> String {
    match explore::<E>(limits, &mut execution) {
        Outcome::Incomplete { reason } => reason,
        outcome => panic!("expected no verdict, not {outcome:?}"),
    }
}

fn explore<E: Engine>(limits: Limits, execution: &mut dyn FnMut()) -> Outcome {
    let exploration = E::explore(&limits, || {
        execution();
        Ok(())
    });
    exploration.outcome
}

fn race<E: Engine>() {
    let word = Atomic::<E, u32>::new(0);
    let work = || (0..2).for_each(|_| _ = word.fetch_add(1, Relaxed));
    E::concurrently(&mut [&mut || work(), &mut || work()]);
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

fn opposite_lock_orders_deadlock<E: Engine>() {
    let outcome = explore::<E>(Limits::default(), &mut || {
        let [a, b] = [(); 2].map(E::Monitor::new);
        E::concurrently(&mut [&mut || a.with(|()| b.with(|()| ())), &mut || b.with(|()| a.with(|()| ()))]);
    });
    let Outcome::Failed { message, steps } = outcome else { panic!("{outcome:?}") };
    assert!(
        message.starts_with("deadlock: thread 0 waits to enter") && message.contains(file!()),
        "{message}"
    );
    assert_eq!(steps.iter().filter(|step| step.kind == Kind::Lock).count(), 2);
}

fn a_lost_signal_deadlocks<E: Engine>() {
    let wait = |monitor: &E::Monitor<bool>| monitor.wait(|ready| ready.then_some(()));
    assert!(failure::<E>(|| wait(&Monitor::new(false))).contains("thread 0 waits for a signal"));
    let message = failure::<E>(|| {
        let monitor = E::Monitor::new(false);
        E::concurrently(&mut [&mut || monitor.with(|ready| *ready = true), &mut || wait(&monitor)]);
    });
    assert!(message.contains("thread 1 waits for a signal"), "{message}");
}

fn a_panic_fails_and_every_thread_unwinds<E: Engine>() {
    let frames = Rc::new(());
    for culprit in 0..3 {
        let message = failure::<E>(|| {
            let (word, _frame) = (Atomic::<E, u32>::new(0), frames.clone());
            let work = |me| {
                let _frame = (frames.clone(), OnDrop(|| _ = word.load(Relaxed)));
                word.fetch_add(1, Relaxed);
                assert!(word.fetch_add(1, Relaxed) != 3 || me != culprit, "thread {me} objects");
            };
            E::concurrently(&mut [&mut || work(0), &mut || {
                E::concurrently(&mut [&mut || work(1), &mut || work(2)])
            }]);
        });
        assert!(
            message.ends_with(&format!("thread {culprit} objects")) && message.contains(file!()),
            "{message}"
        );
        assert_eq!(Rc::strong_count(&frames), 1);
    }
}

fn cleanup_may_use_a_monitor_that_another_thread_holds<E: Engine>() {
    let frames = Rc::new(());
    let message = failure::<E>(|| {
        let (monitor, inside) = (E::Monitor::new(false), Atomic::<E, u32>::new(0));
        let mut holder = || monitor.with(|_| (1..3).for_each(|value| _ = inside.swap(value, Relaxed)));
        let mut culprit = || {
            let _frame = (frames.clone(), OnDrop(|| monitor.signal(|done| *done = true)));
            if let Err(payload) =
                panic::catch_unwind(AssertUnwindSafe(|| assert_ne!(inside.load(Relaxed), 1)))
            {
                panic::resume_unwind(payload);
            }
        };
        let mut waiter = || {
            let _frame = frames.clone();
            let wait = || monitor.wait(|done| done.then_some(()));
            panic::catch_unwind(AssertUnwindSafe(wait)).unwrap_or_else(|_| wait());
        };
        E::concurrently(&mut [&mut culprit, &mut holder, &mut waiter]);
    });
    assert!(message.contains("left != right"), "{message}");
    assert_eq!(Rc::strong_count(&frames), 1);
    assert!(!std::thread::panicking());
}

fn a_destructor_that_waits_forever_spoils_only_its_os_thread<E: Engine>() {
    let spoiled = std::thread::spawn(|| {
        let outcome = explore::<E>(Limits::default(), &mut || {
            let _stuck = OnDrop(|| E::Monitor::new(()).wait(|()| None));
            panic!("first");
        });
        (outcome, explore::<E>(Limits::default(), &mut race::<E>))
    });
    let (first, next) = spoiled.join().unwrap();
    assert_matches!(first, Outcome::Failed { message, .. } if message.ends_with("first"));
    assert_matches!(next, Outcome::Incomplete { .. });
}

fn the_execution_budget_is_exact<E: Engine>() {
    let mut needed = 0;
    explore::<E>(Limits::default(), &mut || {
        needed += 1;
        race::<E>();
    });
    let budget = |max_executions| Limits { max_executions, ..Limits::default() };
    assert_eq!(explore::<E>(budget(needed), &mut race::<E>), Outcome::Complete);
    for short in [0, needed - 1] {
        assert!(incomplete::<E>(budget(short), race::<E>).contains("budget"));
    }
}

fn endless_loops_are_incomplete<E: Engine>() {
    let spin = || {
        let flag = Atomic::<E, u8>::new(0);
        while flag.load(Relaxed) == 0 {}
    };
    for limits in [Limits { max_steps: 100, ..Limits::default() }, Limits::default()] {
        assert!(incomplete::<E>(limits, spin).contains("steps"));
        assert!(
            incomplete::<E>(limits, || E::concurrently(&mut [&mut || spin(), &mut || spin()]))
                .contains("steps")
        );
    }
}

fn hidden_state_is_incomplete<E: Engine>() {
    type Change<E> = fn(u32, &Atomic<E, u32>);
    let changes: [Change<E>; 3] = [
        |run, word| word.store(run, Relaxed),
        |run, word| (0..run % 2).for_each(|_| _ = word.load(Relaxed)),
        |run, _| _ = Atomic::<E, u32>::new(run).load(Relaxed),
    ];
    for change in changes {
        let mut run = 0;
        let reason = incomplete::<E>(Limits::default(), || {
            run += 1;
            let word = Atomic::<E, u32>::new(0);
            let mut first = || {
                change(run, &word);
                race::<E>();
            };
            E::concurrently(&mut [&mut first, &mut || ()]);
        });
        assert!(reason.contains("diverged"), "{reason}");
    }
}

fn too_many_threads_are_incomplete<E: Engine>() {
    assert!(incomplete::<E>(Limits::default(), || E::Gang::new(9).run(&|_| ())).contains("threads"));
}

fn os_threads_explore_independently<E: Engine>() {
    std::thread::scope(|scope| {
        scope.spawn(|| (0..50).for_each(|_| assert!(failure::<E>(|| panic!("mine")).ends_with("mine"))));
        (0..50).for_each(|_| assert_eq!(explore::<E>(Limits::default(), &mut race::<E>), Outcome::Complete));
    });
}

#[test]
fn loom_declines_mixed_sizes() {
    let reason = incomplete::<Loom>(Limits::default(), || {
        let word = AtomicU64::new(0);
        // SAFETY: the word's first byte, which one OS thread accesses.
        let byte = unsafe { &*word.as_ptr().cast::<Atomic<Loom, u8>>() };
        Loom::concurrently(&mut [&mut || Loom::store(&word, 1u64, Relaxed), &mut || _ = byte.load(Relaxed)]);
    });
    assert!(reason.contains("two sizes"), "{reason}");
}

#[test]
fn tso_does_not_report_a_failure_that_it_cannot_repeat() {
    let mut first = true;
    let reason = incomplete::<Tso>(Limits::default(), || assert!(!std::mem::take(&mut first), "once"));
    assert!(reason.contains("diverged") && reason.ends_with("once"), "{reason}");
}

/// Runs other tests of this file in a child process.
#[test]
fn failures_print_nothing_and_loom_variables_change_nothing() {
    let variables =
        ["MAX_PREEMPTIONS", "MAX_BRANCHES", "MAX_PERMUTATIONS", "MAX_DURATION", "LOG", "LOCATION"];
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--nocapture", "deadlock", "unwinds", "budget"])
        .envs(variables.map(|name| (format!("LOOM_{name}"), "0")))
        .env("LOOM_CHECKPOINT_INTERVAL", "1")
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("ok. 8 passed"), "{output:?}");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
}
