//! Runs gclab's experiment files.
//!
//! [`experiment`] turns a file into configurations. [`campaign`] runs each of them several times, every
//! time in a fresh process that [`child`] serves, and fills a result folder; [`slurm`] does so on a
//! cluster, and [`hotspot`] adds a JVM to the collectors. All that they know of
//! collectors, barriers and workloads comes through a [`Lab`](lab::Lab).
//!
//! It uses `gclab-report` for the result folder, and the runtime for settings and events. It starts processes: this
//! program, a JVM and Slurm's commands.

pub mod campaign;
pub mod catalog;
pub mod child;
pub mod experiment;
pub mod host;
pub mod hotspot;
pub mod lab;
mod metrics;
mod process;
mod runner;
pub mod settings;
pub mod slurm;

pub use runner::this_program;
