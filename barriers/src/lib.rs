//! gclab's barriers: one file each, beside the structures that they fill.
//!
//! A barrier knows only the runtime. It never names a collector.

mod card;
pub mod cards;
mod dijkstra;
pub mod grey_log;
mod hybrid;
mod incremental_update;
pub mod log;
mod object;
mod satb;
mod slot;
mod steele;

pub use card::{Card, CardConditional};
pub use dijkstra::Dijkstra;
pub use hybrid::Hybrid;
pub use incremental_update::{IncrementalUpdate, IncrementalUpdateConditional};
pub use object::ObjectLogging;
pub use satb::Satb;
pub use slot::SlotLogging;
pub use steele::Steele;
