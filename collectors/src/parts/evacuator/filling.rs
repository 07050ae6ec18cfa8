//! Bump allocation for copies.

use gclab_runtime::address::{Address, GRANULE};
use gclab_runtime::collector::{Buffer, Need};

use super::{Destination, Plan};

/// One worker's buffers in one destination.
pub struct Filling {
    destination: Destination,
    /// The buffer in use. Those before it in `buffers` are finished, and those after it untouched.
    current: Buffer,
    index: usize,
    buffers: Vec<Buffer>,
    /// A size that the destination has refused, so that it is not asked again for each object.
    refused: usize,
}

impl Filling {
    const WANTED: usize = (64 << 10) / GRANULE;

    pub fn new(destination: Destination) -> Self {
        Self { destination, current: Buffer::default(), index: 0, buffers: Vec::new(), refused: usize::MAX }
    }

    #[inline(always)]
    pub fn reserve(&mut self, plan: &impl Plan, granules: usize) -> Option<Address> {
        if self.current.top + granules > self.current.area.end
            && (granules >= self.refused || !self.advance(plan, granules))
        {
            return None;
        }
        let start = self.current.top;
        self.current.top = start + granules;
        Some(start)
    }

    /// Takes back the last reservation, which began at `start`.
    pub fn undo(&mut self, start: Address) {
        self.current.top = start;
    }

    #[cold]
    fn advance(&mut self, plan: &impl Plan, granules: usize) -> bool {
        self.save();
        let next =
            self.buffers.iter().skip(self.index + 1).position(|buffer| buffer.area.granules() >= granules);
        if let Some(skipped) = next {
            self.index += 1 + skipped;
        } else {
            self.retire(plan);
            let need = Need { least: granules, wanted: Self::WANTED.max(granules) };
            if !plan.take(self.destination, need, &mut self.buffers) {
                self.refused = granules;
                return false;
            }
        }
        self.current = self.buffers[self.index];
        true
    }

    fn save(&mut self) {
        if let Some(buffer) = self.buffers.get_mut(self.index) {
            *buffer = self.current;
        }
    }

    pub fn retire(&mut self, plan: &impl Plan) {
        self.save();
        if !self.buffers.is_empty() {
            plan.retire(self.destination, &self.buffers);
        }
        self.buffers.clear();
        (self.current, self.index) = (Buffer::default(), 0);
    }
}
