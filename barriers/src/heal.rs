//! Self-healing, for both load barriers.

use gclab_runtime::address::Slot;
use gclab_runtime::arena::Arena;
use gclab_runtime::memory::Memory;

const HEALED: &str = "a mutator healing a slot";
const OVERTAKEN: &str = "a slot changing before it is healed";

/// Replaces the `bad` bits that were loaded from `slot`, unless another thread has written it since.
#[inline(always)]
pub fn heal<M: Memory>(arena: &Arena<M>, slot: Option<Slot>, bad: u64, good: u64) {
    if let Some(slot) = slot {
        let is_healed = arena.replace_bits(slot, bad, good).is_ok();
        M::cover(HEALED, is_healed);
        M::cover(OVERTAKEN, !is_healed);
    }
}
