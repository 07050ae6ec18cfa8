//! gclab's garbage collectors.
