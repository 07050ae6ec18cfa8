//! Safepoints that are not for collection, as deoptimization and thread dumps cause in a JVM.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::context::Context;
use crate::memory::Memory;
use crate::safepoint::Kind;
use crate::world::World;

/// The thread that requests them.
pub(crate) struct Timer {
    running: Sender<()>,
    thread: JoinHandle<()>,
}

impl Timer {
    pub(crate) fn start<M: Memory>(world: Arc<World<M>>, per_second: u64) -> Self {
        let (running, stopped) = channel();
        let interval = Duration::from_nanos(1_000_000_000 / per_second);
        let run = move || world.attached(Kind::Timer, |context| request_every(interval, context, &stopped));
        let thread = std::thread::Builder::new().name("timer".into()).spawn(run);
        Self { running, thread: thread.expect("cannot start the safepoint timer") }
    }

    pub(crate) fn stop(self) {
        drop(self.running);
        // It unwinds only if the heap has failed.
        let _ = self.thread.join();
    }
}

/// Drops the requests that fall due before the last pause's threads all run, or those might never run.
fn request_every<M: Memory>(interval: Duration, context: &Context<'_, M>, stopped: &Receiver<()>) {
    let origin = Instant::now();
    let sleep = || {
        let into_interval = origin.elapsed().as_nanos() % interval.as_nanos();
        stopped.recv_timeout(interval - Duration::from_nanos(into_interval as u64))
    };
    while context.blocking(sleep) == Err(RecvTimeoutError::Timeout) {
        if !context.world.safepoints.watch.holds_any() {
            context.pause_for_nothing();
        }
    }
}
