//! crossbeam's Chase-Lev deque, with its two indices as modelled words.
//!
//! A list behind a lock would be simpler, but would fence where the real one does not: in a push, and in a
//! pop that finds nothing. Growing is left out, and with it the acquiring load that a push makes.

use std::cell::Cell;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use gclab_runtime::memory::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use gclab_runtime::memory::{Deque, Stealer};

use super::request::Operation;
use super::{Kind, Place, model};

const FRONT: Option<Place> = Some(Place::Deque("front"));
const BACK: Option<Place> = Some(Place::Deque("back"));

pub struct ModelDeque<T> {
    shared: Arc<Shared<T>>,
    /// Only the owner writes this index, so it need not load it.
    back: Cell<u32>,
}

pub struct ModelStealer<T>(Arc<Shared<T>>);

struct Shared<T> {
    front: AtomicU32,
    back: AtomicU32,
    /// By index, which never wraps. The indices decide who may take an item.
    items: Mutex<Vec<Option<T>>>,
}

impl<T> Shared<T> {
    fn items(&self) -> MutexGuard<'_, Vec<Option<T>>> {
        self.items.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, index: u32) -> Option<T> {
        self.items()[index as usize].take()
    }

    #[track_caller]
    fn front(&self, order: Ordering) -> u32 {
        model::access(&self.front, Operation::Load, [order; 2], FRONT)
    }

    /// Competes for the oldest item.
    #[track_caller]
    fn claim(&self, front: u32) -> bool {
        let advance = Operation::CompareExchange { expected: front.into(), value: (front + 1).into() };
        model::access::<u32>(&self.front, advance, [SeqCst, Relaxed], FRONT) == front
    }
}

impl<T> ModelDeque<T> {
    #[track_caller]
    fn set_back(&self, back: u32, order: Ordering) {
        self.back.set(back);
        model::access::<u32>(&self.shared.back, Operation::Store(back.into()), [order; 2], BACK);
    }
}

impl<T> Default for ModelDeque<T> {
    fn default() -> Self {
        let shared = Shared { front: 0.into(), back: 0.into(), items: Mutex::default() };
        Self { shared: Arc::new(shared), back: Cell::new(0) }
    }
}

impl<T: Send> Deque<T> for ModelDeque<T> {
    type Stealer = ModelStealer<T>;

    fn stealer(&self) -> Self::Stealer {
        ModelStealer(self.shared.clone())
    }

    fn push(&self, item: T) {
        model::log(Kind::Push, Place::Nowhere);
        let back = self.back.get();
        let mut items = self.shared.items();
        items.resize_with(back as usize, || None);
        items.push(Some(item));
        drop(items);
        self.set_back(back + 1, Release);
    }

    fn pop(&self) -> Option<T> {
        model::log(Kind::Pop, Place::Nowhere);
        let back = self.back.get();
        if self.shared.front(Relaxed) >= back {
            return None;
        }
        let newest = back - 1;
        self.set_back(newest, Relaxed);
        model::fence(SeqCst, BACK);
        let front = self.shared.front(Relaxed);
        if front < newest {
            return self.shared.take(newest);
        }
        let won = front == newest && self.shared.claim(front);
        self.set_back(back, Relaxed);
        if won { self.shared.take(newest) } else { None }
    }
}

impl<T: Send> Stealer<T> for ModelStealer<T> {
    fn steal(&self) -> Option<T> {
        model::log(Kind::Steal, Place::Nowhere);
        loop {
            let front = self.0.front(Acquire);
            model::fence(SeqCst, FRONT);
            if front >= model::access(&self.0.back, Operation::Load, [Acquire; 2], BACK) {
                return None;
            }
            if self.0.claim(front) {
                return self.0.take(front);
            }
        }
    }
}
