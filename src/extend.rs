//! What plug-ins are written with. Each imports one of these modules whole.

/// For a [`Barrier`](barrier::Barrier): its hooks, the roles that it can fill, and structures to fill them with.
pub mod barrier {
    pub use gclab_barriers::cards::{CARD_SIZE, Cards};
    pub use gclab_barriers::grey_log::GreyLog;
    pub use gclab_barriers::log::{Batch, LOG_BATCH, Log};
    pub use gclab_barriers::slot_log::SlotLog;
    pub use gclab_runtime::barrier::{ArrayCopy, Barrier, Write, WriteKind};
    pub use gclab_runtime::events::LocalCount;
    pub use gclab_runtime::profile::count_slow_path;
    pub use gclab_runtime::roles::{
        Contract, MarkWork, Marking, MarkingNeeds, Precision, Remembered, Remembering, Roles,
    };
    pub use gclab_runtime::setup::BarrierSetup;
    pub use gclab_runtime::side::{Bitmap, Color, Marks, Shared, Table};

    pub use super::raw::*;
}

/// For a [`Collector`](collector::Collector): pauses, roots and spaces. [`parts`](collector::parts) has a
/// parallel marker, evacuator and compactor.
pub mod collector {
    pub use gclab_collectors::parts::space::{BumpSpace, Space, is_worth_going_on, take_or_collect};
    pub use gclab_collectors::{counters, parts};
    pub use gclab_runtime::HeapConfig;
    pub use gclab_runtime::collector::{Buffer, Collector, Instance, Need, OutOfMemory, Request};
    pub use gclab_runtime::context::{Context, Stopped};
    pub use gclab_runtime::header::Header;
    pub use gclab_runtime::memory::Monitor;
    pub use gclab_runtime::plugin::Refusal;
    pub use gclab_runtime::roles::Contract;
    pub use gclab_runtime::setup::{CollectorSetup, Geometry};

    pub use super::raw::*;
}

/// For a [`Workload`](workload::Workload). Nothing here can corrupt the heap.
pub mod workload {
    pub use gclab_runtime::events::LocalCount;
    pub use gclab_runtime::mutator::{Array, Field, Fresh, Global, Ref, Root, Scalars};
    pub use gclab_runtime::options::{Kind, Options, Setting};
    pub use gclab_runtime::plugin::About;
    pub use gclab_runtime::{Barrier, Mutator, object};
    pub use gclab_workloads::{Checksum, Driver, Part, Plan, Rng, Workload, standard_settings};
}

mod raw {
    pub use gclab_runtime::address::{Address, Area, GRANULE, Object, Position, Slot, Slots};
    pub use gclab_runtime::arena::Arena;
    pub use gclab_runtime::events::Events;
    pub use gclab_runtime::memory::{Atomic, Memory, Native, Ordering};
    pub use gclab_runtime::options::{Kind, Options, Setting};
    pub use gclab_runtime::plugin::{About, Role};
}
