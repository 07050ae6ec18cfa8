//! The sizes and places of the generations.
//!
//! ```text
//! | old                                | survivor | eden               | survivor |
//! ```
//!
//! With eden in the middle, what a young collection condemns is one range, whichever survivor space
//! is in use.

use gclab_runtime::address::{Address, Area, GRANULE};
use gclab_runtime::header::Header;
use gclab_runtime::memory::Memory;
use gclab_runtime::options::{Kind, Setting};
use gclab_runtime::setup::Setup;

pub const fn young(default: f64) -> Setting {
    Setting {
        name: "young",
        help: "the young generation's share of the heap",
        kind: Kind::Fraction { default, min: 0.001, max: 0.9 },
    }
}

pub const SURVIVOR: Setting = Setting {
    name: "survivor",
    help: "each survivor space's share of the young generation",
    kind: Kind::Fraction { default: 0.1, min: 0.0, max: 0.45 },
};

pub const fn max_age(default: u64) -> Setting {
    Setting {
        name: "max_age",
        help: "the most young collections that an object survives before it is promoted",
        kind: Kind::Count { default, min: 0, max: Header::MAX_AGE as u64 },
    }
}

pub const LARGE_OBJECT: Setting = Setting {
    name: "large_object",
    help: "objects of this size, or of half of eden, are born old",
    kind: Kind::Bytes { default: 256 << 10, min: 8, max: 1 << 40, power_of_two: false },
};

/// Where the spaces lie, and which objects go where.
#[derive(Clone, Copy)]
pub struct Layout {
    pub old: Area,
    pub eden: Area,
    pub survivors: [Area; 2],
    pub max_age: usize,
    pub large_granules: usize,
}

impl Layout {
    pub fn new<M: Memory>(setup: &Setup<'_, M>, young: &Setting, max_age: &Setting) -> Self {
        let (whole, options) = (setup.arena().whole(), setup.options());
        let share = |area: Area, setting| (area.granules() as f64 * options.fraction(setting)) as usize;
        let (old, young) = whole.split(whole.granules() - share(whole, young));
        let survivor = share(young, &SURVIVOR);
        let (lower, rest) = young.split(survivor);
        let (eden, upper) = rest.split(rest.granules() - survivor);
        Self {
            old,
            eden,
            survivors: [lower, upper],
            max_age: options.number(max_age) as usize,
            large_granules: (options.number(&LARGE_OBJECT) as usize)
                .div_ceil(GRANULE)
                .min(eden.granules() / 2),
        }
    }

    pub fn young_start(&self) -> Address {
        self.old.end
    }
}
