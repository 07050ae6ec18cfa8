//! What collectors are made of. Marking, copying and compacting are each written once, here.

pub mod compactor;
pub mod crew;
pub mod evacuator;
pub mod marker;
pub mod space;
pub mod starts;
pub mod worklist;
