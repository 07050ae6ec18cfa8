//! The conditions under which scenarios are played.

use std::any::Any;

use gclab_collectors::{Cms, G1, MarkCompact, MarkSweep, Parallel, Serial, Shenandoah, Zgc};
use gclab_runtime::collector::{AnyCollector, Request};
use gclab_runtime::memory::Memory;
use gclab_runtime::options::Options;
use gclab_runtime::plugin::Role;
use gclab_runtime::{Collector, HeapConfig};

use crate::engine::{Loom, Tso};
use crate::scenario::{Operation, Scenario};

/// The collectors that scenarios run under.
#[derive(Clone, Copy, PartialEq)]
pub enum Host {
    MarkSweep,
    MarkCompact,
    Serial,
    Parallel,
    Cms,
    G1,
    Zgc,
    Shenandoah,
    Added(&'static Added),
}

/// A collector from another crate.
pub struct Added(AnyCollector<Tso>, AnyCollector<Loom>);

impl Added {
    pub fn of<C: Collector>() -> &'static Self {
        Box::leak(Box::new(Self(AnyCollector::of::<C>(), AnyCollector::of::<C>())))
    }

    fn on<M: Memory>(&self) -> AnyCollector<M> {
        let engines: [&dyn Any; 2] = [&self.0, &self.1];
        *engines.into_iter().find_map(<dyn Any>::downcast_ref).expect("it is compiled for both engines")
    }

    pub fn needs(&self, role: Role, options: &Options) -> bool {
        self.0.default_barriers(options).iter().any(|&(needed, _)| needed == role)
    }
}

impl PartialEq for Added {
    fn eq(&self, other: &Self) -> bool {
        self.0.about().name == other.0.about().name
    }
}

impl Host {
    pub fn collector<M: Memory>(self) -> AnyCollector<M> {
        match self {
            Self::MarkSweep => AnyCollector::of::<MarkSweep>(),
            Self::MarkCompact => AnyCollector::of::<MarkCompact>(),
            Self::Serial => AnyCollector::of::<Serial>(),
            Self::Parallel => AnyCollector::of::<Parallel>(),
            Self::G1 => AnyCollector::of::<G1>(),
            Self::Cms => AnyCollector::of::<Cms>(),
            Self::Zgc => AnyCollector::of::<Zgc>(),
            Self::Shenandoah => AnyCollector::of::<Shenandoah>(),
            Self::Added(added) => added.on(),
        }
    }

    /// Whether it moves objects while mutators run.
    pub fn relocates(self) -> bool {
        matches!(self, Self::Zgc | Self::Shenandoah)
    }

    pub fn has_generations(self) -> bool {
        matches!(self, Self::Serial | Self::Parallel | Self::Cms | Self::G1)
            || matches!(self, Self::Added(added) if added.needs(Role::Remembering, &Options::default()))
    }
}

/// What the collector does, and which part of that the mutators' programs run beside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    /// The programs run first, and then these collections. The first leaves state for a second.
    BeforePauses(&'static [Request]),
    /// A marking by handshakes has scanned every mutator but the last, and waits for the programs.
    BeforeLastThreadIsScanned,
    /// A round of refinement. Then there is a young collection.
    Refinement,
    /// The collector's own thread serves requests, of which each `collect` is one.
    Served,
    /// A cycle, of which the steps `from..to` run beside the programs.
    Cycle { from: usize, to: usize },
    /// Part of a cycle of a host that [relocates](Host::relocates).
    Stretch(Stretch),
}

/// Consecutive steps, by their names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch {
    /// How many cycles have run on the scenario's heap before.
    pub earlier_cycles: usize,
    pub from: &'static str,
    /// The step after the last.
    pub until: &'static str,
    pub has_pauses: bool,
}

/// The steps of a cycle.
pub const STEP_NAMES: [&str; 4] = ["initial mark", "concurrent mark", "remark", "reclaim"];

impl Overlap {
    pub const MARKING: Self = Self::Cycle { from: 1, to: 2 };
    pub const INITIAL_MARK: Self = Self::Cycle { from: 0, to: 1 };
    pub const REMARK: Self = Self::Cycle { from: 2, to: 3 };
    pub const ROOTS_AND_MARKING: Self = Self::Cycle { from: 0, to: 2 };
    pub const RECLAIMING: Self = Self::Cycle { from: 3, to: 4 };
    pub const WHOLE_CYCLE: Self = Self::Cycle { from: 0, to: 4 };
}

/// A collector, its settings, and the layout of the heap.
#[derive(Clone)]
pub struct Stage {
    pub host: Host,
    /// Those that the report names. The others shrink with the heap.
    pub options: Options,
    pub gc_threads: usize,
    pub overlap: Overlap,
    /// Whether objects lie so far apart that no two share a word of a bitmap.
    pub is_spread: bool,
    /// Whether a cycle that wrote every slot comes first, so that any state it leaves is there.
    pub is_second_cycle: bool,
    /// Whether the heap's own pointers have been refined into remembered sets, under G1.
    pub is_refined: bool,
    /// In place of a heap with room to spare.
    pub heap_bytes: Option<u64>,
    /// Under a host that relocates: when the race begins, all memory is gone but so many buffers for copies.
    pub room: Option<usize>,
    /// Under `zgc`: the last two objects share a region, behind so many bytes of garbage.
    pub pair_behind: Option<usize>,
}

pub const SPREAD_BYTES: usize = 512;

impl Stage {
    pub fn new(host: Host, overlap: Overlap) -> Self {
        Self {
            host,
            options: Options::default(),
            gc_threads: 1,
            overlap,
            is_spread: false,
            is_second_cycle: false,
            is_refined: false,
            heap_bytes: None,
            room: None,
            pair_behind: None,
        }
    }

    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<gclab_runtime::options::Value>) -> Self {
        self.options = self.options.with(name, value);
        self
    }

    /// A heap with room for all that the scenario allocates, and a card for each object.
    pub fn config(&self, scenario: &Scenario) -> HeapConfig {
        let objects = scenario.objects.len()
            + scenario.operations().filter(|step| matches!(step, Operation::New(_))).count();
        let bytes =
            objects.next_multiple_of(8) * 128 + if self.is_spread { objects * SPREAD_BYTES } else { 0 };
        // These also need regions to evacuate into.
        let bytes = if self.host == Host::G1 || self.host.relocates() {
            (2 * objects + 8) * SPREAD_BYTES
        } else {
            bytes
        };
        let card_size = if self.is_spread { SPREAD_BYTES as u64 } else { 16 };
        let mut options = Options::default()
            .with("card_size", card_size)
            .with("region_size", SPREAD_BYTES as u64)
            .with("young", 0.5)
            .with("survivor", 0.25);
        if self.host.relocates() {
            // Every object moves, and nothing depends on the clock.
            options = options.with("max_live", 1.0).with("start_occupancy", 1.0).with("pacing", false);
        }
        options.0.extend(self.options.0.clone());
        HeapConfig {
            bytes: self.heap_bytes.unwrap_or(bytes as u64),
            gc_threads: self.gc_threads,
            check_heap: true,
            options,
        }
    }
}
