//! gclab's barriers: one file each, beside the structures that they fill.
//!
//! A barrier knows only the runtime. It never names a collector.

mod card;
pub mod cards;
pub mod log;
mod object;
mod slot;

pub use card::{Card, CardConditional};
pub use object::ObjectLogging;
pub use slot::SlotLogging;
