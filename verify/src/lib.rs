//! gclab's model checker.
