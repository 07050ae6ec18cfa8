//! G1's options.

use gclab_runtime::options::{Kind, Setting};

pub const PAUSE_GOAL: Setting = Setting {
    name: "pause_goal",
    help: "how long a pause should take at most; 0 is the shortest that keeps pauses to a fifth of the time",
    kind: Kind::Time { default: 0, min: 0, max: 100_000_000_000 },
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
