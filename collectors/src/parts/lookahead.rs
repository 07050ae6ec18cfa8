//! Prefetching for tracers, which are bound by cache misses.
//!
//! Objects that were allocated or copied together lie together, so a far reference tends to lead into
//! a cluster that near references then cover. A tracer follows near references at once, which keeps
//! the cluster together. It prefetches for far ones, as much as the recent clusters have spanned.

use gclab_runtime::address::{Address, GRANULE, Object, Position};
use gclab_runtime::arena::Arena;
use gclab_runtime::memory::Memory;

const LINE: isize = (64 / GRANULE) as isize;
const MAX_LINES: isize = 12;
/// How many far references one estimate serves.
const WINDOW: usize = 64;

/// What recent clusters were like.
pub struct Lookahead {
    /// For each megabyte, modulo the length, whether its last near reference led up or down. Objects
    /// tend to refer to earlier ones where they were allocated, and to later ones once copied.
    directions: [i8; 256],
    /// The sum of the near steps in this window.
    distance: usize,
    far: usize,
    /// How many more cache lines to fetch.
    lines: isize,
    /// A shorter step is near.
    reach: usize,
}

impl Default for Lookahead {
    fn default() -> Self {
        Self { directions: [0; 256], distance: 0, far: 0, lines: 0, reach: LINE as usize }
    }
}

impl Lookahead {
    #[inline(always)]
    fn direction(&mut self, object: Object) -> &mut i8 {
        &mut self.directions[(object.offset() >> 20) % 256]
    }

    /// Whether `target` is probably in the cache, or on its way, given that `from` was just read.
    #[inline(always)]
    pub fn is_near(&mut self, from: Object, target: Object) -> bool {
        let step = target.address().0.wrapping_sub(from.address().0) as isize;
        let is_near = step.unsigned_abs() < self.reach;
        if is_near {
            self.distance += step.unsigned_abs();
            *self.direction(from) = (step >> (isize::BITS - 1)) as i8 | 1;
        }
        is_near
    }

    #[inline(always)]
    pub fn fetch_far<M: Memory>(&mut self, arena: &Arena<M>, target: Object) {
        arena.prefetch(target);
        // An object that straddles two lines.
        arena.prefetch(target.address() + 3);
        let step = isize::from(*self.direction(target)) * LINE;
        for line in 1..self.lines + 1 {
            arena.prefetch(Address(target.address().0.saturating_add_signed(line * step)));
        }
        self.far += 1;
        if self.far == WINDOW {
            self.lines = (((self.distance / WINDOW) as isize + LINE - 2) / LINE).min(MAX_LINES);
            self.reach = ((2 * self.lines + 1) * LINE) as usize;
            (self.distance, self.far) = (0, 0);
        }
    }
}
