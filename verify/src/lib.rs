//! gclab's model checker. It runs the shipped runtime, barriers and collectors, and no copy of them,
//! on a modelled [`Memory`](gclab_runtime::memory::Memory).
//!
//! A [`Check`] is a list of suites. A suite generates [`scenario`]s, and has an [`engine`] play each
//! under every schedule. The oracles are the heap checker and, where objects move beside the mutators, a
//! witness of their accesses. Neither shares code with the collectors.
//!
//! It uses the runtime, the barriers and the collectors, and none of them uses it. Flawed barriers stay here.

mod check;
mod checks;
mod controls;
pub mod engine;
mod explain;
mod insertions;
mod moving;
mod play;
mod protocol;
pub mod scenario;
mod stage;
mod subject;
mod weaken;
mod witness;

pub use check::{Check, Progress, Report, SuiteReport, Verdict};
pub use checks::{Bounds, Subjects, Tier};
pub use explain::Counterexample;
pub use subject::Subject;
pub use weaken::Weakening;
