//! gclab's runtime: the heap, objects, roots and safepoints, and the traits that plug-ins implement.
//!
//! There are two sides. A workload sees a [`Mutator`] and typed references, and cannot corrupt the
//! heap. A [`Barrier`] or [`Collector`] sees raw addresses through an [`Arena`](arena::Arena) and
//! side tables. Those have safe methods, because only an implementation of one of the two `unsafe`
//! traits is ever handed one.
//!
//! It uses no other gclab crate, and names no collector or workload. It maps memory, starts the collectors'
//! threads and handles the faults of page polls.

pub mod address;
mod allocator;
pub mod arena;
pub mod barrier;
mod check;
pub mod collector;
pub mod colored;
pub mod context;
mod cpu;
pub mod events;
pub mod header;
mod heap;
pub mod memory;
pub mod mutator;
pub mod options;
pub mod pause;
pub mod plugin;
pub mod polling;
pub mod profile;
pub mod roles;
mod roots;
mod safepoint;
pub mod setup;
pub mod side;
pub mod stack;
mod timer;
mod watch;
mod world;

pub use barrier::Barrier;
pub use collector::Collector;
pub use heap::{Heap, HeapConfig};
pub use mutator::Mutator;
