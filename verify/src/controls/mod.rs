//! Flawed barriers, which the checker must refute. They show that it can fail, and why each step of
//! the shipped barriers is there. None is ever built on real memory.

mod incremental;
mod loading;
mod no_handshake;
mod rereading;
mod snapshot;

pub use incremental::{CheckBeforeStore, InitialCard, NoMarkingBarrier};
pub use loading::{CasByAddress, PlainHeal};
pub use no_handshake::NoHandshake;
pub use rereading::Rereading;
pub use snapshot::{CopyUnlogged, ExitWithoutFlush, GreyHoldersOnly, OnTheFly, SwapUnlogged};
