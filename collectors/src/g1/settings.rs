//! G1's options.

use gclab_runtime::options::{Kind, Setting};

const MILLISECOND: u64 = 1_000_000;

pub const PAUSE_GOAL: Setting = Setting {
    name: "pause_goal",
    help: "how long a pause should take at most",
    kind: Kind::Time { default: 20 * MILLISECOND, min: MILLISECOND / 10, max: 100_000 * MILLISECOND },
};

pub const GENERATIONS: Setting = Setting {
    name: "generations",
    help: "allocate in young regions, which every pause evacuates",
    kind: Kind::Flag { default: true },
};

pub const CONCURRENT: Setting = Setting {
    name: "concurrent",
    help: "mark beside the mutators, with a marking barrier",
    kind: Kind::Flag { default: true },
};

pub const EAGER_REFINEMENT: Setting = Setting {
    name: "eager_refinement",
    help: "refine whenever mutators take a region, not only when it pays; for studying remembered sets",
    kind: Kind::Flag { default: false },
};

pub const MAX_AGE: Setting = crate::generational::max_age(15);
