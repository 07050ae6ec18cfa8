//! gclab's collectors, assembled from shared [`parts`].
//!
//! A collector knows the runtime and the roles that barriers fill. It names a barrier only as the
//! default of a role.

pub mod counters;
mod generational;
mod mark_compact;
mod none;
pub mod parts;

pub use generational::Serial;
pub use mark_compact::MarkCompact;
pub use none::NoCollector;
