//! What an experiment file can say about the program. The defaults sit at the DaCapo suite's medians.

use gclab_runtime::options::{Kind, Setting};

use crate::plan::{bytes, count, share, standard_settings};

const fn factor(name: &'static str, help: &'static str, default: f64) -> Setting {
    Setting { name, help, kind: Kind::Fraction { default, min: 0.0, max: 32.0 } }
}

const SIZE: Setting = bytes("size", "long-lived data", 64 << 20, 1, 64 << 30);

pub const ALLOCATIONS: Setting = count("allocations", "objects allocated per operation", 16, 0, 4096);
pub const OBJECT_SIZE: Setting = bytes("object_size", "their mean size", 32, 16, 4096);
pub const SIZES: Setting = Setting {
    name: "sizes",
    help: "the distribution of their sizes",
    kind: Kind::Choice(&["uniform", "fixed", "exponential", "pareto"]),
};

pub const SURVIVAL: Setting = share("survival", "the share of them that join the long-lived data", 0.1);
pub const LIFETIMES: Setting = Setting {
    name: "lifetimes",
    help: "the distribution of long lives",
    kind: Kind::Choice(&["exponential", "fixed", "uniform", "pareto"]),
};
pub const GROUP: Setting = count("group", "long-lived objects that are linked and die together", 8, 1, 4096);
pub const SHORT_LIFETIME: Setting =
    bytes("short_lifetime", "what a thread allocates during a mean short life", 4 << 10, 0, 1 << 30);

pub const LOADS: Setting = count("loads", "reference loads per operation", 120, 0, 65_536);
pub const STORES: Setting =
    count("stores", "reference stores per operation, besides initializing ones", 8, 0, 65_536);
pub const OLD_TO_YOUNG: Setting = share("old_to_young", "stores of a new object into an old one", 0.1);
pub const OLD_TO_OLD: Setting = share("old_to_old", "stores of an old object into an old one", 0.2);
pub const CROSS_THREAD: Setting = share("cross_thread", "stores into an old object of another thread", 0.0);
pub const LOCALITY: Setting = share("locality", "accesses to long-lived data that go to its hot part", 0.9);
pub const HOT_SIZE: Setting = bytes("hot_size", "each thread's hot part", 256 << 10, 1, 64 << 30);

pub const COPIES: Setting = share("copies", "operations that copy an array of references", 0.0);
pub const COPY_LENGTH: Setting = count("copy_length", "elements in such a copy", 64, 1, 1 << 20);

pub const LARGE_OBJECTS: Setting = share("large_objects", "operations that allocate a large object", 0.0);
pub const LARGE_SIZE: Setting = bytes("large_size", "its size", 1 << 20, 64, 1 << 30);
pub const LARGE_KEPT: Setting = count("large_kept", "how many of the latest each thread keeps", 2, 1, 4096);

pub const PHASE_OPS: Setting = count("phase_ops", "operations in a phase; 0 is no phases", 0, 0, 1 << 48);
pub const PHASE_DROP: Setting =
    share("phase_drop", "groups that die in every second phase, and are rebuilt in the next", 0.5);
pub const PHASE_ALLOCATIONS: Setting =
    factor("phase_allocations", "multiplies allocations in every second phase", 1.0);
pub const PHASE_ACCESSES: Setting =
    factor("phase_accesses", "multiplies loads and stores in every second phase", 1.0);

pub const BURST_EVERY: Setting =
    count("burst_every", "operations from one burst to the next; 0 is no bursts", 0, 0, 1 << 48);
pub const BURST_SHARE: Setting = share("burst_share", "operations that belong to a burst", 0.1);
pub const BURST_ALLOCATIONS: Setting = factor("burst_allocations", "multiplies allocations in a burst", 10.0);

pub const ALL: &[Setting] = &{
    let [_, ops, warmup, rate] = standard_settings("", 1, 2_000_000);
    [
        SIZE,
        ops,
        warmup,
        rate,
        ALLOCATIONS,
        OBJECT_SIZE,
        SIZES,
        SURVIVAL,
        LIFETIMES,
        GROUP,
        SHORT_LIFETIME,
        LOADS,
        STORES,
        OLD_TO_YOUNG,
        OLD_TO_OLD,
        CROSS_THREAD,
        LOCALITY,
        HOT_SIZE,
        COPIES,
        COPY_LENGTH,
        LARGE_OBJECTS,
        LARGE_SIZE,
        LARGE_KEPT,
        PHASE_OPS,
        PHASE_DROP,
        PHASE_ALLOCATIONS,
        PHASE_ACCESSES,
        BURST_EVERY,
        BURST_SHARE,
        BURST_ALLOCATIONS,
    ]
};
