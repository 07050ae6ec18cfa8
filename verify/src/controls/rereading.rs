//! The flaw of `copied-twice`, injected under the shipped evacuator.

use gclab_runtime::memory::{Memory, Ordering, Update, Word};

use crate::engine::Tso;

/// [`Tso`], except that a compare-and-swap reads its cell again for the value to expect. In a young
/// collection the only one is the claim of an object's header.
#[derive(Clone, Copy)]
pub struct Rereading;

// SAFETY: it breaks one operation on purpose, under a model, which checks every address.
unsafe impl Memory for Rereading {
    type Width = <Tso as Memory>::Width;
    type Mapping = <Tso as Memory>::Mapping;
    type Monitor<T: Send> = <Tso as Memory>::Monitor<T>;
    type Deque<T: Send> = <Tso as Memory>::Deque<T>;
    type Gang = <Tso as Memory>::Gang;

    const IS_MODEL: bool = true;

    fn load<W: Word>(cell: &W::Cell, order: Ordering) -> W {
        Tso::load(cell, order)
    }

    fn store<W: Word>(cell: &W::Cell, value: W, order: Ordering) {
        Tso::store(cell, value, order);
    }

    fn update<W: Word>(cell: &W::Cell, update: Update, operand: W, order: Ordering) -> W {
        Tso::update(cell, update, operand, order)
    }

    fn compare_exchange<W: Word>(
        cell: &W::Cell,
        _: W,
        value: W,
        success: Ordering,
        failure: Ordering,
    ) -> Result<W, W> {
        Tso::compare_exchange(cell, Tso::load(cell, failure), value, success, failure)
    }

    fn fence(order: Ordering) {
        Tso::fence(order);
    }

    unsafe fn claim_thread(claimed: bool) -> bool {
        // SAFETY: the caller's promise.
        unsafe { Tso::claim_thread(claimed) }
    }
}
