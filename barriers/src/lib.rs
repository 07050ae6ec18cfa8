//! gclab's write barriers.
