//! gclab's heap, objects, roots, safepoints and plug-in traits.

pub mod events;
pub mod memory;
pub mod options;
pub mod plugin;
