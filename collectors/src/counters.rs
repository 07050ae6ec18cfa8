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
