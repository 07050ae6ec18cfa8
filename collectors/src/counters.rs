//! The names of the counters in a result.

/// Collections of the young generation alone.
pub const YOUNG_COLLECTIONS: &str = "young_collections";
/// Collections of the whole heap in one pause.
pub const FULL_COLLECTIONS: &str = "full_collections";
/// Young collections that found no room in the old generation, and so led to a full one.
pub const PROMOTION_FAILURES: &str = "promotion_failures";
/// Bytes that young collections copied into the old generation.
pub const PROMOTED_BYTES: &str = "promoted_bytes";
/// Bytes of objects that were copied or slid.
pub const RELOCATED_BYTES: &str = "relocated_bytes";
/// Concurrent cycles that ran to their end.
pub const CONCURRENT_CYCLES: &str = "concurrent_cycles";
/// Full collections that a concurrent cycle should have made unnecessary.
pub const CONCURRENT_MODE_FAILURES: &str = "concurrent_mode_failures";
/// Times that a mutator waited for a concurrent cycle to free memory.
pub const ALLOCATION_STALLS: &str = "allocation_stalls";
/// What remark pauses were given: objects to shade, and 8-byte granules to scan.
pub const REMARK_WORK: &str = "remark_work";
/// Roots that the markings of `mark-sweep` found, with the words that a conservative scan took for some.
pub const ROOTS_FOUND: &str = "roots_found";
/// Bytes that concurrent markings kept.
pub const MARKED_BYTES: &str = "marked_bytes";
/// Of those, the bytes that an exact retrace at remark did not reach.
pub const FLOATING_GARBAGE_BYTES: &str = "floating_garbage_bytes";
/// Bytes that sweeps found free.
pub const SWEPT_BYTES: &str = "swept_bytes";
/// Of those, the bytes in holes of less than 1 KiB.
pub const FRAGMENTED_BYTES: &str = "fragmented_bytes";
/// Evacuations of the young regions together with some old ones, or of old ones alone.
pub const MIXED_COLLECTIONS: &str = "mixed_collections";
/// Evacuations that ran out of free regions, and left some objects in place.
pub const EVACUATION_FAILURES: &str = "evacuation_failures";
/// Objects of more than half a region that were allocated.
pub const HUMONGOUS_ALLOCATIONS: &str = "humongous_allocations";
/// Times that the refinement thread went through the pending cards.
pub const REFINEMENT_ROUNDS: &str = "refinement_rounds";
/// Cards that evacuations scanned.
pub const CARDS_SCANNED: &str = "cards_scanned";
/// Of those, the cards that held a pointer into the regions being evacuated.
pub const CARDS_WITH_POINTERS: &str = "cards_with_pointers";
/// Markings of `g1` that were done in one pause.
pub const PAUSED_MARKINGS: &str = "paused_markings";
/// Objects and slots that an active rider logged.
pub const RIDER_ENTRIES: &str = "rider_entries";
/// Bytes of heap on the cards that an active rider was found to have dirtied.
pub const RIDER_CARD_BYTES: &str = "rider_card_bytes";
/// Of the relocated bytes, those that mutators copied in their load barrier.
pub const MUTATOR_RELOCATED_BYTES: &str = "mutator_relocated_bytes";
/// Regions that `zgc` compacted in place, for want of room to copy to.
pub const IN_PLACE_RELOCATIONS: &str = "in_place_relocations";
/// Objects that `shenandoah` left in place, for want of room to copy to.
pub const KEPT_OBJECTS: &str = "kept_objects";
/// Cycles of `shenandoah` that lost the race with allocation, and ran to their end in a pause.
pub const DEGENERATED_COLLECTIONS: &str = "degenerated_collections";
/// Pauses that found too much left to end a marking, which then went on beside the mutators.
pub const MARK_END_RETRIES: &str = "mark_end_retries";
