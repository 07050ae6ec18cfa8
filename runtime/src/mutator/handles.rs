//! The three ways to hold an object.

use std::marker::PhantomData;
use std::sync::Arc;

use super::{Array, Mutator, Nest};
use crate::address::Object;
use crate::barrier::Barrier;
use crate::roots::{GlobalCell, RootCell, RootTable};

/// A reference to a `T`, valid until the mutator's next safepoint. Equality is identity.
pub struct Ref<'m, T> {
    pub(super) object: Object,
    borrow: PhantomData<(&'m (), *mut T)>,
}

impl<T> Ref<'_, T> {
    #[inline(always)]
    pub(super) fn new(object: Object) -> Self {
        Self { object, borrow: PhantomData }
    }

    /// Where the object lies now.
    #[inline(always)]
    pub fn object(self) -> Object {
        self.object
    }
}

impl<'m> From<Ref<'m, Array<Nest>>> for Ref<'m, Nest> {
    fn from(array: Ref<'m, Array<Nest>>) -> Self {
        Self::new(array.object)
    }
}

impl<'m> From<Ref<'m, Nest>> for Ref<'m, Array<Nest>> {
    fn from(nest: Ref<'m, Nest>) -> Self {
        Self::new(nest.object)
    }
}

impl<T> Clone for Ref<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<'_, T> {}

impl<T> PartialEq for Ref<'_, T> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.object == other.object
    }
}

impl<T> Eq for Ref<'_, T> {}

impl<T> std::fmt::Debug for Ref<'_, T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Ref({})", self.object)
    }
}

#[inline(always)]
pub(super) fn raw<'m, T>(value: impl Into<Option<Ref<'m, T>>>) -> Option<Object> {
    value.into().map(Ref::object)
}

#[inline(always)]
#[track_caller]
pub(super) fn not_null<T>(value: Option<Ref<'_, T>>) -> Ref<'_, T> {
    value.expect("a null reference")
}

/// A variable of one thread that keeps a `T` alive, and follows it when it moves. It may hold null.
pub struct Root<'h, T> {
    cell: &'h RootCell,
    table: &'h RootTable,
    brand: PhantomData<(*mut &'h (), *mut T)>,
}

impl<T> Drop for Root<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.table.release(self.cell);
    }
}

/// A root that any thread of its heap can read. It always holds the same object.
pub struct Global<T>(Arc<GlobalCell>, PhantomData<fn(T) -> T>);

impl<T> Clone for Global<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<'h, B: Barrier> Mutator<'h, B> {
    /// A new root that holds `value`.
    #[inline(always)]
    pub fn root<'r, T>(&self, value: impl Into<Option<Ref<'r, T>>>) -> Root<'h, T> {
        let table = &self.thread.roots;
        Root { cell: table.acquire(raw(value)), table, brand: PhantomData }
    }

    /// What a root holds.
    #[inline(always)]
    pub fn try_get<T>(&self, root: &Root<'h, T>) -> Option<Ref<'_, T>> {
        Object::decode(root.cell.get() as u64).map(Ref::new)
    }

    /// What a root holds.
    ///
    /// # Panics
    /// If that is null.
    #[inline(always)]
    #[track_caller]
    pub fn get<T>(&self, root: &Root<'h, T>) -> Ref<'_, T> {
        not_null(self.try_get(root))
    }

    /// Changes what a root holds.
    #[inline(always)]
    pub fn set<'r, T>(&self, root: &Root<'h, T>, value: impl Into<Option<Ref<'r, T>>>) {
        root.cell.set(Object::encode::<u64>(raw(value)) as usize);
    }

    /// A new global root, through which other threads can reach `value`.
    pub fn share<T>(&self, value: Ref<'_, T>) -> Global<T> {
        let cell = self.world.globals.add(value.object);
        self.world.collector.rooted_globally(value.object);
        Global(cell, PhantomData)
    }

    /// What a global root holds.
    ///
    /// # Panics
    /// If it belongs to another heap.
    #[inline(always)]
    pub fn shared<T>(&self, global: &Global<T>) -> Ref<'_, T> {
        Ref::new(self.world.globals.get(&global.0))
    }
}
