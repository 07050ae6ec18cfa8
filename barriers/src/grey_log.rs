//! Shading on the mutator's side. An object in this log counts as grey: the marker will shade it.

use gclab_runtime::address::Object;
use gclab_runtime::memory::Memory;
use gclab_runtime::roles::{MarkWork, Marking};
use gclab_runtime::setup::Setup;

use crate::log::{Batch, Log};

/// A log of objects to shade, which is all that the collector needs of some marking barriers.
#[derive(Clone, Copy)]
pub struct GreyLog<M: Memory>(Log<M, Object>);

impl<M: Memory> GreyLog<M> {
    /// An empty log.
    pub fn new(setup: &mut Setup<'_, M>) -> Self {
        Self(Log::new(setup))
    }

    /// Logs an object, unless it is null.
    #[inline]
    #[track_caller]
    pub fn shade(&self, batch: &Batch<Object>, object: Option<Object>) {
        if let Some(object) = object {
            self.0.push(batch, object);
        }
    }

    /// Hands over this thread's batch.
    #[track_caller]
    pub fn flush(&self, batch: &Batch<Object>) {
        self.0.flush(batch);
    }
}

impl<M: Memory> Marking for GreyLog<M> {
    fn hand_over(&self, marker: &mut dyn MarkWork) {
        self.0.take().into_iter().for_each(|batch| marker.shade_batch(batch));
    }

    fn relieve(&self, marker: &mut dyn MarkWork) {
        self.hand_over(marker);
    }
}
