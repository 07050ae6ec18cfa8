//! The Java twins, which do the same allocations, loads and stores and compute the same checksums.

macro_rules! sources {
    ($($class:literal),*) => { &[$((concat!($class, ".java"), include_str!(concat!("../java/", $class, ".java")))),*] };
}

/// The workloads that have one.
pub const WORKLOADS: &[&str] = &["trees", "cache", "ring", "graph", "splay", "handoff"];

/// The name and text of each file.
pub const SOURCES: &[(&str, &str)] =
    sources!["Main", "Latencies", "Rng", "Worker", "Trees", "Cache", "Ring", "Graph", "Splay", "Handoff"];
