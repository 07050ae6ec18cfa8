//! A testbed for concurrent garbage collection.
