//! Spreads threads over the cores. A scheduler may start them all on one, and be slow to part them.

use std::collections::BTreeSet;
use std::mem;
use std::sync::Mutex;

/// The cores that some threads have taken.
#[derive(Default)]
pub struct Cores(Mutex<BTreeSet<usize>>);

impl Cores {
    /// Moves the calling thread to a core that no other has taken, if there is one, and leaves it free to
    /// move on.
    pub fn take_one(&self) -> Option<usize> {
        let size = size_of::<libc::cpu_set_t>();
        // SAFETY: zero is an empty set. Each call gets the true size of its set, and a core below `CPU_SETSIZE`.
        unsafe {
            let (mut allowed, mut only) = (mem::zeroed(), mem::zeroed());
            libc::sched_getaffinity(0, size, &mut allowed);
            let all = 0..libc::CPU_SETSIZE as usize;
            let current = usize::try_from(libc::sched_getcpu()).ok().filter(|core| all.contains(core));
            let mut cores = current.into_iter().chain(all).filter(|&core| libc::CPU_ISSET(core, &allowed));
            let core = cores.find(|&core| self.0.lock().is_ok_and(|mut taken| taken.insert(core)))?;
            libc::CPU_SET(core, &mut only);
            let moved = libc::sched_setaffinity(0, size, &only) == 0;
            libc::sched_setaffinity(0, size, &allowed);
            moved.then_some(core)
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{iter, thread};

    use super::*;

    #[test]
    fn each_core_is_taken_once_and_no_thread_stays_bound() {
        let (cores, before) = (Cores::default(), thread::available_parallelism().unwrap());
        let taken: Vec<_> = iter::from_fn(|| cores.take_one()).collect();
        assert!(taken.len() >= before.get() && taken.len() == taken.iter().collect::<BTreeSet<_>>().len());
        assert_eq!(thread::available_parallelism().unwrap(), before);
    }
}
