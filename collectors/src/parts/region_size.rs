//! How large regions are.

use gclab_runtime::options::{Kind, Options, Setting};
use gclab_runtime::plugin::Refusal;

const MAX_REGION: u64 = 32 << 20;
/// G1's remembered sets grow with the square of the number of regions.
const MAX_REGIONS: u64 = 2048;
const MIN_REGIONS: u64 = 8;

/// The setting for it.
pub const REGION_SIZE: Setting = Setting {
    name: "region_size",
    help: "a power of two from 512 bytes; 0 is 1 MiB, or what gives 64 to 2,048 regions",
    kind: Kind::Bytes { default: 0, min: 0, max: MAX_REGION, power_of_two: false },
};

fn smallest_region_bytes(heap: u64) -> u64 {
    heap.div_ceil(MAX_REGIONS).next_power_of_two().min(MAX_REGION)
}

/// The size for a heap of that many bytes, if no setting gives one.
pub fn default_region_bytes(heap: u64) -> u64 {
    (1 << (heap / 64).max(512).ilog2()).min(1 << 20).max(smallest_region_bytes(heap))
}

/// The size for a heap of that many bytes.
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
        Err(Refusal::new("heap", "a heap of regions has at most 1 TiB"))
    } else {
        Ok(bytes as usize)
    }
}
