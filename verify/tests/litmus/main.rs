//! Both engines against brute force, on generated programs. `LITMUS_SCALE=100` runs 100 times as many.

mod brute_force;
mod program;

use brute_force::Machine::{Preemptions, SequentiallyConsistent, StoreBuffers};
use gclab_verify::engine::{Loom, Tso};
use program::{Op, Program, Shape};

const PLAIN: Shape = Shape { threads: 2, ops: 4, monitors: false, mixed_sizes: false };
const MONITORS: Shape = Shape { ops: 3, monitors: true, ..PLAIN };

fn programs(count: u64, shape: Shape) -> impl Iterator<Item = (u64, Program)> {
    let scale = std::env::var("LITMUS_SCALE").map_or(1, |scale| scale.parse().expect("a whole number"));
    (0..count * scale).map(move |seed| (seed, program::generate(seed, shape)))
}

fn tso_is_exact(count: u64, shape: Shape) {
    let (mut weak, mut deadlocks) = (0, 0);
    for (seed, program) in programs(count, shape) {
        let expected = brute_force::outcomes(&program, StoreBuffers);
        assert_eq!(program::explore::<Tso>(&program, None, seed), expected, "seed {seed}: {program:?}");
        weak += usize::from(weak == 0 && expected != brute_force::outcomes(&program, SequentiallyConsistent));
        deadlocks += usize::from(expected.is_none());
    }
    assert!(if shape.monitors { deadlocks > 0 } else { weak > 0 }, "the programs are too easy");
}

fn loom_misses_no_interleaving(count: u64, shape: Shape) {
    for (seed, program) in programs(count, shape) {
        let found = program::explore::<Loom>(&program, None, seed);
        match (brute_force::outcomes(&program, SequentiallyConsistent), found) {
            (Some(expected), Some(found)) => assert!(expected.is_subset(&found), "seed {seed}: {program:?}"),
            (expected, found) => assert_eq!(expected, found, "seed {seed}: {program:?}"),
        }
    }
}

#[test]
fn tso_with_two_threads() {
    tso_is_exact(1000, Shape { ops: 5, ..PLAIN });
}

#[test]
fn tso_with_three_threads() {
    tso_is_exact(200, Shape { threads: 3, ops: 3, ..PLAIN });
}

#[test]
fn tso_with_four_threads() {
    tso_is_exact(100, Shape { threads: 4, ops: 2, ..PLAIN });
}

#[test]
fn tso_with_mixed_sizes() {
    tso_is_exact(500, Shape { mixed_sizes: true, ..PLAIN });
    tso_is_exact(100, Shape { threads: 3, ops: 3, mixed_sizes: true, ..PLAIN });
}

#[test]
fn tso_with_monitors() {
    tso_is_exact(500, Shape { ops: 4, ..MONITORS });
    tso_is_exact(300, Shape { threads: 3, ..MONITORS });
}

#[test]
fn loom_with_two_threads() {
    loom_misses_no_interleaving(100, PLAIN);
}

#[test]
fn loom_with_three_threads() {
    loom_misses_no_interleaving(4, Shape { threads: 3, ops: 2, ..PLAIN });
}

#[test]
fn loom_with_monitors() {
    loom_misses_no_interleaving(100, MONITORS);
    loom_misses_no_interleaving(40, Shape { threads: 3, ops: 1, ..MONITORS });
}

#[test]
fn loom_invents_nothing_between_fences() {
    for (seed, program) in programs(100, PLAIN) {
        let fence = |ops: Vec<Op>| ops.into_iter().flat_map(|op| [op, Op::Fence]).collect();
        let program = program.into_iter().map(fence).collect();
        let expected = brute_force::outcomes(&program, SequentiallyConsistent);
        assert_eq!(program::explore::<Loom>(&program, None, seed), expected, "seed {seed}: {program:?}");
    }
}

#[test]
fn loom_misses_no_interleaving_within_two_preemptions() {
    let shapes = [PLAIN, MONITORS].map(|shape| [shape, Shape { threads: 3, ops: 2, ..shape }]);
    for (seed, program) in shapes.into_iter().flatten().flat_map(|shape| programs(50, shape)) {
        // One fork only: reaching a nested one takes a preemption that the enumerator does not count.
        let found = program::explore::<Loom>(&program, Some(2), seed & 1);
        match (brute_force::outcomes(&program, Preemptions(2)), found) {
            (Some(expected), Some(found)) => assert!(expected.is_subset(&found), "seed {seed}: {program:?}"),
            (None, found) => assert_eq!(found, None, "seed {seed}: {program:?}"),
            (_, None) => assert_eq!(brute_force::outcomes(&program, SequentiallyConsistent), None),
        }
    }
}
