//! gclab's barriers: the code that mutators run at a load or store, beside the structures that it fills.
//!
//! It uses only the runtime, reaches memory only through an arena and side tables, and never names a collector.

mod card;
mod card_variants;
pub mod cards;
mod colored;
mod dijkstra;
mod g1_queue;
mod g1_two_tables;
pub mod grey_log;
mod heal;
mod hybrid;
mod incremental_update;
mod load_reference;
pub mod log;
mod object;
mod refinement;
pub mod remembered_sets;
mod satb;
mod slot;
pub mod slot_log;
mod steele;

pub use card::{Card, CardConditional};
pub use card_variants::{CardInitializing, CardObject, CardOldToYoung, CardVariant};
pub use colored::Colored;
pub use dijkstra::Dijkstra;
pub use g1_queue::G1Queue;
pub use g1_two_tables::G1TwoTables;
pub use hybrid::Hybrid;
pub use incremental_update::{IncrementalUpdate, IncrementalUpdateConditional};
pub use load_reference::LoadReference;
pub use object::ObjectLogging;
pub use refinement::REFINED;
pub use satb::Satb;
pub use slot::SlotLogging;
pub use steele::Steele;
