//! What collectors are made of. Marking, copying object by object and compacting are each written once, here.

pub mod compactor;
pub mod concurrent_space;
pub mod controller;
pub mod crew;
pub mod estimate;
pub mod evacuator;
pub mod free_lists;
mod lookahead;
pub mod marked;
pub mod marker;
pub mod marking;
pub mod pieces;
pub mod region_size;
pub(crate) mod region_table;
pub mod root_scan;
pub mod space;
pub mod starts;
pub mod steps;
pub mod swept;
pub mod tenuring;
pub mod trigger;
pub mod worklist;
