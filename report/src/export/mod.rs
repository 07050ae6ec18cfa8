//! One invocation's events, in the formats of other tools.

pub mod gc_log;
pub mod timeline;
