//! Collectors with a copying young generation.

mod cms;
mod generations;
mod layout;
mod stop_the_world;

pub use cms::{Cms, ConcurrentGenerations};
pub(crate) use layout::max_age;
pub use stop_the_world::{Parallel, Serial};
