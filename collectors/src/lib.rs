//! gclab's collectors, assembled from shared [`parts`].
//!
//! A collector knows the runtime and the roles that barriers fill. It names a barrier only as the
//! default of a role.
//!
//! It reaches memory only through an arena and side tables. [`parts`] and [`counters`] are for any collector; the
//! other modules are public for the model checker and the registry.

pub mod counters;
pub mod g1;
mod generational;
mod mark_compact;
pub mod mark_sweep;
mod none;
pub mod parts;
pub mod relocating;
pub mod rider;
pub mod shenandoah;
pub mod zgc;

pub use g1::G1;
pub use generational::{Cms, ConcurrentGenerations, Parallel, Serial};
pub use mark_compact::MarkCompact;
pub use mark_sweep::MarkSweep;
pub use none::NoCollector;
pub use shenandoah::Shenandoah;
pub use zgc::Zgc;
