//! Collectors with a copying young generation.

mod generations;
mod stop_the_world;

pub use stop_the_world::Serial;
