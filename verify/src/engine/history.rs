//! Notices when the code under test does not repeat itself.
//!
//! Both engines reach a new schedule by replaying a prefix of the last one. If the code then does something
//! else, it has state that the model cannot see, and schedules may be skipped.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::Place;
use super::request::{Reply, Request};
use super::world::{self, Stopped};

#[derive(Default)]
pub struct History {
    /// Each choice and its effect: this execution's up to `position`, then the last one's while they agree.
    entries: Vec<(u64, u64)>,
    position: usize,
}

impl History {
    pub fn rewind(&mut self) {
        self.position = 0;
    }

    /// Whether this execution has so far made the choices of the last, which went further.
    pub fn is_replaying(&self) -> bool {
        self.position < self.entries.len()
    }

    /// After the same choices, the same choice must have the same effect.
    #[inline]
    pub fn record(&mut self, choice: u64, effect: u64) -> Result<(), Stopped> {
        match self.entries.get(self.position) {
            Some(&entry) if entry == (choice, effect) => {}
            Some(&(earlier, _)) if earlier == choice => return Err(diverged()),
            _ => {
                self.entries.truncate(self.position);
                self.entries.push((choice, effect));
            }
        }
        self.position += 1;
        Ok(())
    }
}

pub fn diverged() -> Stopped {
    world::incomplete("a replay diverged: the code keeps state that the model cannot see, such as a static")
}

/// A digest of what a thread read and what it asked next, without anything that may be an address.
#[inline]
pub fn effect(reply: Reply, request: &Request) -> u64 {
    let unless_address = |value: u64| value.min(1 << 32);
    let details = match *request {
        Request::Access(ref access) => {
            let offset = if let Place::Mapped { offset, .. } = access.place { offset } else { 0 };
            (std::ptr::from_ref(access.location).addr(), offset, unless_address(access.operation.operand()))
        }
        Request::Fence(order) => (0, 0, order as u64),
        Request::Lock(monitor, _) => (0, monitor, 0),
        Request::Unlock(monitor, kind) => (0, monitor, kind as u64),
        Request::Fork(jobs) => (0, jobs.len(), world::with(|world| world.steps_left())),
        Request::Join | Request::Exit | Request::Stall => (0, 0, 0),
    };
    FxBuildHasher.hash_one((unless_address(reply.value), std::mem::discriminant(request), details))
}
