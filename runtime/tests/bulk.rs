//! `Native`'s bulk operations against their word-by-word defaults, which are what a model checks.

use gclab_runtime::memory::Ordering::Relaxed;
use gclab_runtime::memory::{Memory, Native, Ordering, Update, Word};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The real machine, with no bulk operation overridden.
#[derive(Clone, Copy)]
struct WordByWord;

type Real = Native;

// SAFETY: every operation is `Native`'s.
unsafe impl Memory for WordByWord {
    type Width = <Real as Memory>::Width;
    type Mapping = <Real as Memory>::Mapping;
    type Monitor<T: Send> = <Real as Memory>::Monitor<T>;
    type Deque<T: Send> = <Real as Memory>::Deque<T>;
    type Gang = <Real as Memory>::Gang;

    const IS_MODEL: bool = false;

    fn load<W: Word>(cell: &W::Cell, order: Ordering) -> W {
        Real::load(cell, order)
    }

    fn store<W: Word>(cell: &W::Cell, value: W, order: Ordering) {
        Real::store(cell, value, order);
    }

    fn update<W: Word>(cell: &W::Cell, update: Update, operand: W, order: Ordering) -> W {
        Real::update(cell, update, operand, order)
    }

    fn compare_exchange<W: Word>(
        cell: &W::Cell,
        expected: W,
        value: W,
        success: Ordering,
        failure: Ordering,
    ) -> Result<W, W> {
        Real::compare_exchange(cell, expected, value, success, failure)
    }

    fn fence(order: Ordering) {
        Real::fence(order);
    }

    unsafe fn claim_thread(_: bool) -> bool {
        unimplemented!("no heap runs on it")
    }
}

const CELLS: usize = 120;

/// An operation on `count` cells from `start`.
#[derive(Clone, Copy, Debug)]
struct Operation {
    start: usize,
    count: usize,
    kind: Kind,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    StoreUnshared(u64),
    Zero,
    CopyDownBy(usize),
    FindNonzero,
}

/// What the operation found, and all the cells afterwards.
fn apply<M: Memory, W: Word>(values: &[u64], operation: Operation) -> (Option<usize>, Vec<W>) {
    let cells: Vec<W::Cell> = values.iter().map(|&value| W::from_u64(value).into()).collect();
    let Operation { start, count, kind } = operation;
    let (part, mut found) = (&cells[start..][..count], None);
    // SAFETY: no other thread has the cells, and a copy overlaps only from below.
    unsafe {
        match kind {
            Kind::StoreUnshared(value) => M::store_unshared(&cells[start], W::from_u64(value)),
            Kind::Zero => M::zero::<W>(part),
            Kind::CopyDownBy(distance) => {
                M::copy::<W>(part, &cells[start.saturating_sub(distance)..][..count])
            }
            Kind::FindNonzero => found = M::find_nonzero::<W>(part),
        }
    }
    (found, cells.iter().map(|cell| M::load(cell, Relaxed)).collect())
}

fn assert_same<W: Word>(values: &[u64], operation: Operation) {
    assert_eq!(apply::<Real, W>(values, operation), apply::<WordByWord, W>(values, operation));
}

/// Dense, so that a misplaced copy shows, or sparse, so that a search has far to go.
fn values() -> impl Strategy<Value = Vec<u64>> {
    let sparse = prop_oneof![30 => Just(0), 1 => (0..64).prop_map(|bit| 1u64 << bit), 1 => any::<u64>()];
    prop_oneof![prop::collection::vec(any::<u64>(), CELLS), prop::collection::vec(sparse, CELLS)]
}

fn operation() -> impl Strategy<Value = Operation> {
    let kind = prop_oneof![
        any::<u64>().prop_map(Kind::StoreUnshared),
        Just(Kind::Zero),
        (0..CELLS / 2).prop_map(Kind::CopyDownBy),
        Just(Kind::FindNonzero),
    ];
    (0..CELLS / 2, 0..=CELLS / 2, kind).prop_map(|(start, count, kind)| Operation { start, count, kind })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 10_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn bulk_operations_equal_their_defaults(values in values(), operation in operation()) {
        assert_same::<u8>(&values, operation);
        assert_same::<u16>(&values, operation);
        assert_same::<u32>(&values, operation);
        assert_same::<u64>(&values, operation);
    }
}
