//! gclab's mutator programs.
