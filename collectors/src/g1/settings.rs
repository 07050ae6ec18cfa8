//! G1's options.

use gclab_runtime::options::{Kind, Options, Setting};
use gclab_runtime::plugin::Refusal;

const MILLISECOND: u64 = 1_000_000;
const MAX_REGION: u64 = 32 << 20;
/// Remembered sets grow with the square of the number of regions.
const MAX_REGIONS: u64 = 2048;
const MIN_REGIONS: u64 = 8;

pub const PAUSE_GOAL: Setting = Setting {
    name: "pause_goal",
    help: "how long a pause should take at most",
    kind: Kind::Time { default: 20 * MILLISECOND, min: MILLISECOND / 10, max: 100_000 * MILLISECOND },
};

pub const REGION_SIZE: Setting = Setting {
    name: "region_size",
    help: "a power of two from 512 bytes; 0 is 1 MiB, or what gives 64 to 2,048 regions",
    kind: Kind::Bytes { default: 0, min: 0, max: MAX_REGION, power_of_two: false },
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

fn smallest_region_bytes(heap: u64) -> u64 {
    heap.div_ceil(MAX_REGIONS).next_power_of_two().min(MAX_REGION)
}

pub fn default_region_bytes(heap: u64) -> u64 {
    (1 << (heap / 64).max(512).ilog2()).min(1 << 20).max(smallest_region_bytes(heap))
}

pub fn region_bytes(heap: u64, options: &Options) -> Result<usize, Refusal> {
    let smallest = smallest_region_bytes(heap);
    let bytes = match options.number(&REGION_SIZE) {
        0 => default_region_bytes(heap),
        given => given,
    };
    let refuse = |reason: String| Err(Refusal::new(REGION_SIZE.name, reason));
    if !bytes.is_power_of_two() || bytes < 512 {
        refuse("it must be a power of two from 512 bytes".into())
    } else if bytes < smallest {
        refuse(format!(
            "it would make more than {MAX_REGIONS} regions; this heap needs at least {smallest} bytes"
        ))
    } else if heap / bytes < MIN_REGIONS {
        refuse(format!("it would make fewer than {MIN_REGIONS} regions"))
    } else if heap / bytes > 1 << 15 {
        Err(Refusal::new("heap", "g1 manages at most 1 TiB"))
    } else {
        Ok(bytes as usize)
    }
}
