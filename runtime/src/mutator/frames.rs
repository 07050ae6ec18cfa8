//! The mutator's use of its stack.

use std::cell::RefCell;
use std::ops::Deref;
use std::sync::Arc;

use super::handles::{not_null, raw};
use super::layout::elements;
use super::{Indexed, Mutator, Ref};
use crate::barrier::Barrier;
use crate::memory::{Memory, Word};
use crate::stack::{Code, Cursor, HEAP_ORIGIN, Local, Method, Number, Site, Stack, decode, encode};

impl<'h, B: Barrier> Mutator<'h, B> {
    /// Runs `work` on this thread's stack of frames, which lasts from one call to the next.
    ///
    /// ```
    /// # use gclab_runtime::{Barrier, Mutator, mutator::Scalars, stack::Code};
    /// # fn example<B: Barrier>(m: &mut Mutator<'_, B>) {
    /// let mut code = Code::default();
    /// let method = code.method(2);
    /// let array = code.local::<Scalars<u32>>(method, 0);
    /// let cursor = code.cursor(array, 1);
    /// let (entry, in_loop) = (code.site(method, &[]), code.site(method, &[array.into(), cursor.into()]));
    ///
    /// m.frames(&code.into(), |frames| {
    ///     frames.enter(method);
    ///     let (shared, new) = frames.make_at(entry, |m| m.alloc_scalars(100).1.publish());
    ///     shared.set_local(array, new);
    ///     frames.aim(cursor, 0);
    ///     for value in 0..100 {
    ///         frames.at(in_loop).poll(); // The array may move here.
    ///         let (array, index) = frames.element(cursor);
    ///         frames.write(array, index, value);
    ///         frames.advance(cursor, 1);
    ///     }
    ///     frames.leave();
    /// });
    /// # }
    /// ```
    ///
    /// # Panics
    /// If the stack has frames of other code. Also if `work` ends with a top frame that has not
    /// [stopped](Frames::at) since it was entered or written; that, by return or by unwinding, drops all frames.
    #[track_caller]
    pub fn frames<R>(&mut self, code: &Arc<Code>, work: impl FnOnce(&mut Frames<'_, 'h, B>) -> R) -> R {
        let mut frames = Frames(self);
        frames.stack().borrow_mut().run(code);
        let result = work(&mut frames);
        assert!(frames.stack().borrow().is_stopped(), "the top frame must be left at a site");
        result
    }
}

/// A mutator whose top frame is running. It can load and store, but can reach a safepoint only by naming a
/// [`Site`], so the collector always has a map.
///
/// Each method panics if its variable or site is not of the top frame's method, or if it needs a reference
/// or cursor that has no value: one that was never written, whose slot or base has been written since, or
/// that the map of a site on the way left out.
pub struct Frames<'m, 'h, B: Barrier>(&'m mut Mutator<'h, B>);

impl<'h, B: Barrier> Frames<'_, 'h, B> {
    /// How many frames there are.
    pub fn depth(&self) -> usize {
        self.stack().borrow().depth()
    }

    /// Pushes the first frame.
    #[track_caller]
    pub fn enter(&self, method: Method) {
        self.stack().borrow_mut().push(None, method);
    }

    /// Stops the top frame at `site`, and pushes another. It is no safepoint, so a [`Ref`] can be an argument.
    #[track_caller]
    pub fn call(&self, site: Site, method: Method) {
        self.stack().borrow_mut().push(Some(site), method);
    }

    /// Pops the top frame. Its caller is then stopped at the call.
    #[track_caller]
    pub fn leave(&self) {
        self.stack().borrow_mut().pop();
    }

    /// Stops the top frame at `site`, where the mutator can allocate, poll and block.
    #[track_caller]
    pub fn at(&mut self, site: Site) -> &mut Mutator<'h, B> {
        self.stack().borrow_mut().stop_at(site);
        self.0
    }

    /// Runs `make` at `site`, and hands the frames back shared, so that its result can be put in one.
    #[inline(always)]
    #[track_caller]
    pub fn make_at<T>(
        &mut self,
        site: Site,
        make: impl for<'m> FnOnce(&'m mut Mutator<'h, B>) -> Ref<'m, T>,
    ) -> (&Self, Ref<'_, T>) {
        let made = make(self.at(site)).object;
        (self, Ref::new(made))
    }

    /// What a variable refers to.
    #[track_caller]
    pub fn local<T>(&self, local: Local<T>) -> Option<Ref<'_, T>> {
        decode(self.stack().borrow().read(local.0)).map(Ref::new)
    }

    /// Changes what a variable refers to. Like a root, it has no barrier.
    #[track_caller]
    pub fn set_local<'r, T>(&self, local: Local<T>, value: impl Into<Option<Ref<'r, T>>>) {
        let word = encode(raw(value));
        self.stack().borrow_mut().write(local.0, word);
    }

    /// The bits in a number's slot, whatever put them there.
    #[track_caller]
    pub fn number(&self, number: Number) -> u64 {
        self.stack().borrow().read_number(number.0)
    }

    /// Changes a number.
    #[track_caller]
    pub fn set_number(&self, number: Number, value: u64) {
        self.stack().borrow_mut().write(number.0, value);
    }

    /// Points a cursor at an element of its base, which is not null. The index is checked when it is used.
    #[track_caller]
    pub fn aim<A: Indexed>(&self, cursor: Cursor<A>, index: usize) {
        let word = self.first_element(cursor).1.wrapping_add((index as u64).wrapping_mul(Self::step::<A>()));
        self.stack().borrow_mut().write(cursor.variable, word);
    }

    /// Moves a cursor by that many elements.
    #[track_caller]
    pub fn advance<A: Indexed>(&self, cursor: Cursor<A>, elements: isize) {
        let stack = &mut *self.stack().borrow_mut();
        let word =
            stack.read(cursor.variable).wrapping_add((elements as u64).wrapping_mul(Self::step::<A>()));
        stack.write(cursor.variable, word);
    }

    /// The array and the index that a cursor points at, for an ordinary access with its barrier and bounds check.
    #[track_caller]
    pub fn element<A: Indexed>(&self, cursor: Cursor<A>) -> (Ref<'_, A>, usize) {
        let (array, first) = self.first_element(cursor);
        (
            array,
            (self.stack().borrow().read(cursor.variable).wrapping_sub(first) / Self::step::<A>()) as usize,
        )
    }

    #[track_caller]
    fn first_element<A>(&self, cursor: Cursor<A>) -> (Ref<'_, A>, u64) {
        let array = not_null(self.local(cursor.base));
        (array, HEAP_ORIGIN + elements::<B::Memory>(array.object) as u64)
    }

    fn step<A: Indexed>() -> u64 {
        A::element_bytes(<B::Memory as Memory>::Width::BYTES) as u64
    }

    fn stack(&self) -> &RefCell<Stack> {
        &self.0.thread.roots.stack
    }
}

impl<'h, B: Barrier> Deref for Frames<'_, 'h, B> {
    type Target = Mutator<'h, B>;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

/// The mutator is about to be free to reach a safepoint, where a frame without a map could not be scanned.
impl<B: Barrier> Drop for Frames<'_, '_, B> {
    fn drop(&mut self) {
        if !self.stack().borrow().is_stopped() {
            self.stack().borrow_mut().clear();
        }
    }
}
