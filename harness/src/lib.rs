//! Runs gclab's experiment files.

pub mod lab;
