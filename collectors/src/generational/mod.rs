//! Collectors with a copying young generation.

mod cms;
mod generations;
mod layout;
mod stop_the_world;

pub use cms::{Cms, ConcurrentGenerations};
pub use stop_the_world::{Parallel, Serial};
