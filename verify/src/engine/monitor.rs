//! A monitor whose blocking the engine decides.

use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, TryLockError};

use gclab_runtime::memory::Monitor;

use super::request::Request;
use super::world::{self, Route};
use super::{Kind, Place, fiber, model};

pub struct ModelMonitor<T> {
    /// Unlike an address, it is never reused.
    identity: u64,
    /// Contended only while an abandoned execution unwinds.
    value: Mutex<T>,
}

impl<T> ModelMonitor<T> {
    /// Runs `action` under the lock, and leaves in the way that it returns.
    #[track_caller]
    fn enter<R>(&self, action: impl FnOnce(&mut T) -> (R, Kind)) -> R {
        step(self.identity, Kind::Lock);
        let (result, exit) = action(&mut self.borrow());
        step(self.identity, exit);
        result
    }

    fn borrow(&self) -> MutexGuard<'_, T> {
        loop {
            match self.value.try_lock() {
                Ok(guard) => return guard,
                Err(TryLockError::Poisoned(poisoned)) => return poisoned.into_inner(),
                // The holder lets go when its turn comes to unwind.
                Err(TryLockError::WouldBlock) => fiber::give_up(),
            }
        }
    }
}

#[track_caller]
fn step(identity: u64, kind: Kind) {
    let (route, caller) = (world::route(), Location::caller());
    if route == Route::Bypass {
        if kind == Kind::Wait {
            fiber::give_up();
        }
        return;
    }
    let (number, has_passed) = world::with(|world| {
        let number = world.monitor_number(identity);
        (number, world.pass_alone(number, kind, caller))
    });
    if !has_passed {
        tell_engine();
        fiber::ask(if kind == Kind::Lock {
            Request::Lock(number, caller)
        } else {
            Request::Unlock(number, kind)
        });
    }
    model::log(kind, Place::Monitor(number));
}

/// Shows the engine the monitors that a lone thread has entered without it, and has it see all from now on.
/// Returns whether the thread was alone and in none.
pub fn tell_engine() -> bool {
    let Some(entered) = world::with(|world| world.entered_alone.take()) else { return false };
    entered.iter().for_each(|&(number, caller)| _ = fiber::ask(Request::Lock(number, caller)));
    entered.is_empty()
}

impl<T: Send> Monitor<T> for ModelMonitor<T> {
    fn new(value: T) -> Self {
        static CREATED: AtomicU64 = AtomicU64::new(0);
        Self { identity: CREATED.fetch_add(1, Ordering::Relaxed), value: Mutex::new(value) }
    }

    fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        self.enter(|value| (action(value), Kind::Unlock))
    }

    fn signal<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        self.enter(|value| (action(value), Kind::Signal))
    }

    fn wait<R>(&self, mut attempt: impl FnMut(&mut T) -> Option<R>) -> R {
        loop {
            let result = self.enter(|value| match attempt(value) {
                None => (None, Kind::Wait),
                result => (result, Kind::Unlock),
            });
            if let Some(result) = result {
                return result;
            }
        }
    }
}
