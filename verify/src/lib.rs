//! gclab's model checker.

pub mod engine;
