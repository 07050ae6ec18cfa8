//! What each engine sees of weak memory, and what it reports.

use std::cell::Cell;

use gclab_runtime::memory::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use gclab_runtime::memory::{Atomic, Deque, Gang, Mapping, Monitor, Stealer};
use gclab_verify::engine::{Engine, Exploration, Kind, Limits, Loom, Outcome, Place, Step, Tso};

/// Makes each generic function a test of both engines.
macro_rules! on_both {
    ($($test:ident),*) => {
        mod tso { $(#[test] fn $test() { super::$test::<super::Tso>() })* }
        mod loom { $(#[test] fn $test() { super::$test::<super::Loom>() })* }
    };
}

on_both!(
    store_buffering_needs_both_fences,
    a_counterexample_tells_the_whole_execution,
    a_deque_gives_each_item_once,
    a_deque_fences_only_where_crossbeam_does,
    private_words_add_no_executions,
    phases_and_gangs_are_ordered_by_their_joins,
    a_monitor_can_be_held_across_a_fork,
    a_new_cell_at_an_old_address_has_its_own_value,
    coverage_is_merged_over_executions
);

fn require(holds: bool, otherwise: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

fn steps(exploration: Exploration) -> Vec<Step> {
    match exploration.outcome {
        Outcome::Failed { steps, .. } => steps,
        outcome => panic!("expected a failure, not {outcome:?}"),
    }
}

fn passes<E: Engine>(execution: impl FnMut() -> Result<(), String>) -> Exploration {
    let exploration = E::explore(&Limits::default(), execution);
    assert_eq!(exploration.outcome, Outcome::Complete);
    exploration
}

/// Dekker's protocol, with `between` where one thread's fence belongs.
fn dekker<E: Engine>(between: impl Fn()) -> Result<(), String> {
    let [x, y] = [0, 0].map(Atomic::<E, u32>::new);
    let (mut saw_x, mut saw_y) = (0, 0);
    let mut left = || {
        x.store(1, Relaxed);
        between();
        saw_y = y.load(Relaxed);
    };
    let mut right = || {
        y.store(1, Relaxed);
        E::fence(SeqCst);
        saw_x = x.load(Relaxed);
    };
    E::concurrently(&mut [&mut left, &mut right]);
    require(saw_x + saw_y > 0, "neither saw the other")
}

fn store_buffering_needs_both_fences<E: Engine>() {
    let fenced = || dekker::<E>(|| E::fence(SeqCst));
    let sites = passes::<E>(fenced).sites;
    assert_eq!(sites.len(), 2);
    for site in sites {
        assert_eq!((site.kind, site.order, site.location.file()), (Kind::Fence, SeqCst, file!()));
        let steps = steps(E::explore(&Limits { weaken: Some(site), ..Limits::default() }, fenced));
        assert!(steps.iter().any(|step| step.kind == Kind::Load && step.stale));
        assert!(steps.iter().all(|step| step.location != site.location));
    }
    steps(E::explore(&Limits::default(), || dekker::<E>(|| E::fence(Ordering::AcqRel))));
}

fn publish<E: Engine>(release: Ordering, acquire: Ordering) -> Result<(), String> {
    let [data, flag] = [0, 0].map(Atomic::<E, u32>::new);
    let mut torn = false;
    let mut writer = || {
        data.store(7, Relaxed);
        flag.store(1, release);
    };
    E::concurrently(&mut [&mut writer, &mut || torn = flag.load(acquire) == 1 && data.load(Relaxed) != 7]);
    require(!torn, "the flag came before the data")
}

#[test]
fn only_loom_sees_a_relaxed_publication() {
    passes::<Tso>(|| publish::<Tso>(Relaxed, Relaxed));
    steps(Loom::explore(&Limits::default(), || publish::<Loom>(Relaxed, Relaxed)));
    let ordered = || publish::<Loom>(Release, Acquire);
    let sites = passes::<Loom>(ordered).sites;
    assert_eq!(sites.iter().map(|site| site.order).collect::<Vec<_>>(), [Release, Acquire]);
    for site in sites {
        steps(Loom::explore(&Limits { weaken: Some(site), ..Limits::default() }, ordered));
    }
}

#[test]
fn loom_does_not_order_a_parent_after_a_child_before_the_join() {
    let exploration = Loom::explore(&Limits::default(), || {
        let [data, flag] = [0, 0].map(Atomic::<Loom, u32>::new);
        let mut torn = false;
        let mut reader = || torn = flag.load(Relaxed) == 1 && data.load(Relaxed) == 0;
        Loom::concurrently(&mut [&mut reader, &mut || {
            [&data, &flag].iter().for_each(|word| word.store(1, Relaxed))
        }]);
        require(!torn, "torn")
    });
    steps(exploration);
}

#[test]
fn on_tso_a_seq_cst_store_drains_the_buffer_until_it_is_weakened() {
    let execution = || dekker::<Tso>(|| Atomic::<Tso, u8>::new(0).store(1, SeqCst));
    let site = passes::<Tso>(execution).sites.into_iter().find(|site| site.kind == Kind::Store);
    let steps = steps(Tso::explore(&Limits { weaken: site, ..Limits::default() }, execution));
    let position =
        |found: fn(&Step) -> bool| steps.iter().position(|step| step.thread == 0 && found(step)).unwrap();
    assert!(position(|step| step.buffered) < position(|step| step.kind == Kind::Load));
    assert!(position(|step| step.kind == Kind::Load) < position(|step| step.kind == Kind::Flush));
}

fn a_counterexample_tells_the_whole_execution<E: Engine>() {
    let steps = steps(E::explore(&Limits::default(), || {
        let heap = E::Mapping::new("heap", 16).unwrap();
        // SAFETY: aligned, and within the mapping.
        let word = unsafe { heap.base().add(4).cast::<Atomic<E, u32>>().as_ref() };
        word.store(5, Relaxed);
        E::concurrently(&mut [&mut || (), &mut || _ = word.fetch_or(2, Release)]);
        E::note(|| "remark".into());
        require(word.load(Relaxed) != 7, "seven")
    }));
    let lines: Vec<_> = steps.iter().map(Step::to_string).collect();
    let expected = [
        "thread 0: Store heap+4, Relaxed, writes 0x5",
        "thread 0: Fork",
        "thread 1: Update heap+4, Release, reads 0x5, writes 0x7",
        "thread 0: Join",
        "thread 0: Note, remark",
        "thread 0: Load heap+4, Relaxed, reads 0x7",
    ];
    assert_eq!(lines.iter().map(|line| line.split(" (").next().unwrap()).collect::<Vec<_>>(), expected);
    assert!(steps.iter().all(|step| step.location.file() == file!()), "{lines:#?}");
    assert_eq!((steps[0].place, steps[0].bytes), (Place::Mapped { name: "heap", offset: 4 }, 4));
}

fn a_deque_gives_each_item_once<E: Engine>() {
    let mut hauls = std::collections::BTreeSet::new();
    let exploration = passes::<E>(|| {
        let (deque, payload) = (E::Deque::<u32>::default(), Atomic::<E, u32>::new(0));
        let (stealer, mut popped, mut stolen) = (deque.stealer(), Vec::new(), Vec::new());
        let mut owner = || {
            payload.store(1, Relaxed);
            (1..=2).for_each(|item| deque.push(item));
            popped.extend(std::iter::from_fn(|| deque.pop()));
        };
        let mut thief =
            || stolen.extend((0..2).filter_map(|_| stealer.steal()).map(|item| item * payload.load(Relaxed)));
        E::concurrently(&mut [&mut owner, &mut thief]);
        hauls.insert(stolen.len());
        require(stolen.iter().chain(popped.iter().rev()).eq(&[1, 2]), "an item was lost or doubled")
    });
    assert_eq!(hauls, [0, 1, 2].into());
    assert!(exploration.sites.is_empty(), "the deque's own orderings are not the user's to weaken");
}

fn a_deque_fences_only_where_crossbeam_does<E: Engine>() {
    let fences = |items: u32, between: fn(&E::Deque<u32>)| {
        let exploration = E::explore(&Limits::default(), || {
            let deque = E::Deque::default();
            (0..items).for_each(|item| deque.push(item));
            dekker::<E>(|| between(&deque))
        });
        assert!(!matches!(exploration.outcome, Outcome::Incomplete { .. }));
        exploration.outcome == Outcome::Complete
    };
    assert!(!fences(0, |deque| deque.push(1)));
    assert!(!fences(0, |deque| _ = deque.pop()));
    assert!(fences(2, |deque| _ = deque.pop()));
    assert!(fences(0, |deque| _ = deque.stealer().steal()));
}

fn private_words_add_no_executions<E: Engine>() {
    let finished = |private: usize| {
        let mut finished = 0;
        passes::<E>(|| {
            // Neighbouring bytes, as cards are.
            let bytes: Vec<Atomic<E, u8>> = (0..2 * private).map(|_| Atomic::new(0)).collect();
            let shared = Atomic::<E, u32>::new(0);
            let work = |me: usize| {
                shared.fetch_add(1, Relaxed);
                bytes.iter().skip(me).step_by(2).for_each(|byte| byte.store(byte.load(Relaxed) + 1, Relaxed));
                shared.fetch_add(1, Relaxed);
            };
            E::concurrently(&mut [&mut || work(0), &mut || work(1)]);
            finished += 1;
            Ok(())
        });
        finished
    };
    assert_eq!(finished(40), finished(1));
}

fn phases_and_gangs_are_ordered_by_their_joins<E: Engine>() {
    passes::<E>(|| {
        let (gang, words) = (E::Gang::new(3), [0; 4].map(Atomic::<E, u32>::new));
        let advance = |index: usize| words[index].store(words[index].load(Relaxed) + 1, Relaxed);
        for round in 0..3 {
            let mut collector = || (0..2).for_each(|turn| gang.run(&|worker| advance((worker + turn) % 3)));
            E::concurrently(&mut [&mut || advance(3), &mut collector]);
            let counts = words.each_ref().map(|word| word.load(Relaxed));
            require(counts == [2, 2, 2, 1].map(|count| count * (round + 1)), "a store was missed")?;
        }
        Ok(())
    });
}

fn a_monitor_can_be_held_across_a_fork<E: Engine>() {
    let steps = steps(E::explore(&Limits::default(), || {
        let monitor = E::Monitor::new(());
        monitor.with(|()| E::concurrently(&mut [&mut || (), &mut || ()]));
        monitor.with(|()| E::concurrently(&mut [&mut || (), &mut || monitor.with(|()| ())]));
        Ok(())
    }));
    let kinds: Vec<_> = steps.iter().map(|step| step.kind).collect();
    assert_eq!(kinds, [Kind::Lock, Kind::Fork, Kind::Join, Kind::Unlock, Kind::Lock, Kind::Fork]);
}

fn a_new_cell_at_an_old_address_has_its_own_value<E: Engine>() {
    passes::<E>(|| {
        let (mut cell, shared) = (Atomic::<E, u32>::new(0), Atomic::<E, u32>::new(0));
        let mut seen = 0;
        let mut owner = || {
            cell.store(1, Relaxed);
            cell = Atomic::new(2);
            shared.load(Relaxed);
            seen = cell.load(Relaxed);
        };
        let mut other = || {
            shared.store(1, Relaxed);
            E::fence(SeqCst);
        };
        E::concurrently(&mut [&mut owner, &mut other]);
        require((seen, cell.load(Relaxed)) == (2, 2), "the old cell's store came through")
    });
}

fn coverage_is_merged_over_executions<E: Engine>() {
    let exploration = passes::<E>(|| {
        ["raced", "never"].iter().for_each(|path| E::cover(path, false));
        let (flag, seen) = (Atomic::<E, u8>::new(0), Cell::new(0));
        E::concurrently(&mut [&mut || seen.set(flag.load(Relaxed)), &mut || flag.store(1, Relaxed)]);
        E::cover("raced", seen.get() == 1);
        E::cover("in order", seen.get() == 0);
        Ok(())
    });
    assert_eq!(exploration.coverage, [("raced", true), ("in order", true), ("never", false)].into());
}
