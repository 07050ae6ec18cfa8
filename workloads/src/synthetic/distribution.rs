//! Object sizes and lifetimes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use gclab_runtime::address::GRANULE;
use gclab_runtime::mutator::MAX_PADDING;

use crate::Rng;

/// The size of an item without padding, with narrow references.
pub const ITEM_BYTES: usize = 16;

/// A distribution with a mean of 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Fixed,
    Uniform,
    Exponential,
    /// Of the second kind and with an index of 2: a share of 1 / (1 + x)² lies above x.
    Pareto,
}

impl Shape {
    pub fn named(word: &str) -> Self {
        match word {
            "fixed" => Self::Fixed,
            "uniform" => Self::Uniform,
            "exponential" => Self::Exponential,
            "pareto" => Self::Pareto,
            _ => unreachable!("the setting admits no other word"),
        }
    }

    /// The value that a `share` of all values lie above.
    fn exceeded_by(self, share: f64) -> f64 {
        match self {
            Self::Fixed => 1.0,
            Self::Uniform => 2.0 * (1.0 - share),
            Self::Exponential => -share.ln(),
            Self::Pareto => share.sqrt().recip() - 1.0,
        }
    }
}

/// Granules of padding, as a table of quantiles.
pub struct Paddings(Box<[u16; Self::QUANTILES]>);

impl Paddings {
    const QUANTILES: usize = 4096;

    pub fn new(shape: Shape, mean_object_bytes: usize) -> Self {
        let quantile = |index: usize| shape.exceeded_by((index as f64 + 0.5) / Self::QUANTILES as f64);
        let total = ((mean_object_bytes - ITEM_BYTES) * Self::QUANTILES / GRANULE) as f64;
        let scale = total / (0..Self::QUANTILES).map(quantile).sum::<f64>();
        // What rounding or the limit takes from one entry goes to the next, so the mean is exact.
        let mut carried = 0.0;
        Self(Box::new(std::array::from_fn(|index| {
            carried += scale * quantile(index);
            let padding = carried.round().clamp(0.0, MAX_PADDING as f64);
            carried -= padding;
            padding as u16
        })))
    }

    #[inline]
    pub fn draw(&self, bits: u64) -> u16 {
        self.0[bits as usize % Self::QUANTILES]
    }
}

/// Chooses the cell whose group dies next. The number of groups fixes their mean lifetime, so only
/// the shape is free.
pub enum Deaths {
    InTurn {
        next: usize,
        cells: usize,
    },
    AtRandom {
        cells: usize,
    },
    /// Each cell with the time of its group's death, as the bits of a positive float, which sort like it.
    Scheduled(Shape, BinaryHeap<Reverse<(u64, u32)>>),
}

impl Deaths {
    pub fn new(shape: Shape, cells: usize, rng: &mut Rng) -> Self {
        // The first groups get what is left of a life that is met at a random time, so no warm-up is needed.
        let remainder: fn(f64) -> f64 = match shape {
            Shape::Fixed => return Self::InTurn { next: 0, cells },
            Shape::Exponential => return Self::AtRandom { cells },
            Shape::Uniform => |share| 2.0 * (1.0 - share.sqrt()),
            Shape::Pareto => |share| share.recip() - 1.0,
        };
        let death = |cell| Reverse((remainder(rng.share()).to_bits(), cell));
        Self::Scheduled(shape, (0..cells as u32).map(death).collect())
    }

    pub fn next(&mut self, rng: &mut Rng) -> usize {
        match self {
            Self::InTurn { next, cells } => std::mem::replace(next, (*next + 1) % *cells),
            Self::AtRandom { cells } => rng.below(*cells),
            Self::Scheduled(shape, deaths) => {
                let Reverse((time, cell)) = &mut *deaths.peek_mut().expect("there are cells");
                *time = (f64::from_bits(*time) + shape.exceeded_by(rng.share())).to_bits();
                *cell as usize
            }
        }
    }
}
