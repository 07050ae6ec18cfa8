//! `mark-sweep`: objects never move. It collects in pauses or, with `concurrent: true`, beside the
//! mutators with any marking barrier, which makes it the neutral ground for comparing those.

use gclab_runtime::HeapConfig;
use gclab_runtime::address::Object;
use gclab_runtime::arena::Arena;
use gclab_runtime::collector::{Buffer, Collector, Instance, Need, OutOfMemory, Request};
use gclab_runtime::context::{Context, Stopped};
use gclab_runtime::memory::Memory;
use gclab_runtime::options::{Kind, Options, Setting};
use gclab_runtime::plugin::{About, Refusal, Role};
use gclab_runtime::roles::Contract;
use gclab_runtime::setup::{CollectorSetup, Geometry};
use gclab_runtime::side::Marks;
use gclab_runtime::stack::ROOTS;

use crate::counters::{
    ALLOCATION_STALLS, CONCURRENT_CYCLES, CONCURRENT_MODE_FAILURES, FRAGMENTED_BYTES, FULL_COLLECTIONS,
    REMARK_WORK, ROOTS_FOUND, SWEPT_BYTES,
};
use crate::parts::concurrent_space::ConcurrentSpace;
use crate::parts::controller::{Abandoned, Controller, Cycle};
use crate::parts::crew::Crew;
use crate::parts::marker::Marker;
use crate::parts::marking::{
    CONCURRENT_THREADS, ConcurrentMarking, FLOATING_GARBAGE, count_floating_garbage, refuse_if_set,
};
use crate::parts::root_scan::RootScan;
use crate::parts::space::{Space, take_or_collect};
use crate::parts::steps::Steps;
use crate::parts::swept::SweptSpace;
use crate::parts::trigger::START_OCCUPANCY;

const CONCURRENT: Setting = Setting {
    name: "concurrent",
    help: "mark and sweep beside the mutators, with a marking barrier",
    kind: Kind::Flag { default: false },
};

const BORN: Setting = Setting {
    name: "born",
    help: "the color of objects allocated during a concurrent marking",
    kind: Kind::Choice(&["black", "white"]),
};

const ROOT_SCAN: Setting = Setting {
    name: "root_scan",
    help: "how a concurrent marking begins: in a pause, or thread by thread",
    kind: Kind::Choice(&["pause", "handshake"]),
};

/// The `mark-sweep` collector.
pub struct MarkSweep;

// SAFETY: a sweep frees only what a finished marking left white, and `check` accepts only the
// settings that the barrier's contract allows.
unsafe impl Collector for MarkSweep {
    const ABOUT: About = About {
        name: "mark-sweep",
        summary: "marks, and sweeps to segregated free lists; objects never move",
        settings: &[
            CONCURRENT,
            BORN,
            ROOT_SCAN,
            START_OCCUPANCY,
            CONCURRENT_THREADS,
            FLOATING_GARBAGE,
            ROOTS,
        ],
    };
    const COUNTERS: &[&str] = &[
        FULL_COLLECTIONS,
        CONCURRENT_CYCLES,
        CONCURRENT_MODE_FAILURES,
        ALLOCATION_STALLS,
        REMARK_WORK,
        ROOTS_FOUND,
        SWEPT_BYTES,
        FRAGMENTED_BYTES,
    ];

    fn default_barriers(options: &Options) -> Vec<(Role, &'static str)> {
        if options.flag(&CONCURRENT) { vec![(Role::Marking, "satb")] } else { Vec::new() }
    }

    fn check(HeapConfig { options, .. }: &HeapConfig, barriers: Contract) -> Result<(), Refusal> {
        let Some(needs) = barriers.marking else {
            return refuse_if_set(
                options,
                &[CONCURRENT, BORN, ROOT_SCAN, START_OCCUPANCY, CONCURRENT_THREADS],
            );
        };
        if options.word(&BORN) == "white" && !needs.rescan_roots {
            let reason = "this barrier does not have roots rescanned, so an object born white would be lost";
            return Err(Refusal::new(BORN.name, reason));
        }
        if options.word(&ROOT_SCAN) == "handshake" && needs.roots_in_one_pause {
            return Err(Refusal::new(ROOT_SCAN.name, "this barrier needs all roots scanned in one pause"));
        }
        Ok(())
    }

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        let marks = setup.marks();
        let roles = setup.barriers(Geometry { marks: Some(marks), ..Geometry::default() });
        let (roots, is_concurrent) = (RootScan::new(setup), setup.options().flag(&CONCURRENT));
        let full = FullCollection {
            arena: setup.arena(),
            marks,
            crew: Crew::new(setup.gc_threads()),
            roots: roots.clone(),
            // A fallback would dilute the figure of the concurrent cycles.
            measures_floating_garbage: !is_concurrent && setup.options().flag(&FLOATING_GARBAGE),
        };
        if !is_concurrent {
            return Box::new(Paused { space: SweptSpace::new(setup, marks, roots.starts()), full });
        }
        let is_born_black = setup.options().word(&BORN) == "black";
        let mut space = ConcurrentSpace::new(setup, marks, roots.starts(), roles.marking, is_born_black);
        space.marking.root_scan = Some(roots);
        Box::new(Concurrent {
            space,
            full,
            scans_by_handshake: setup.options().word(&ROOT_SCAN) == "handshake",
        })
    }
}

/// Marking and sweeping in one pause.
struct FullCollection<M: Memory> {
    arena: Arena<M>,
    marks: Marks<M>,
    crew: Crew<M>,
    roots: RootScan<M>,
    measures_floating_garbage: bool,
}

impl<M: Memory> FullCollection<M> {
    /// Returns whether it freed enough to go on.
    fn run(&self, stopped: &Stopped<'_, M>, space: &SweptSpace<M>) -> bool {
        let events = stopped.events();
        events.phase("mark", || {
            let mut marker = Marker::new(self.arena, self.marks, false);
            self.roots.shade_all(stopped, &mut marker);
            marker.finish(&self.crew);
        });
        if self.measures_floating_garbage {
            count_floating_garbage(
                stopped,
                self.marks,
                |_| true,
                || self.marks.live().count(self.marks.covered()),
            );
        }
        events.phase("sweep", || space.sweep_now(stopped, &self.crew));
        events.count(FULL_COLLECTIONS, 1);
        space.last_sweep_was_worth_it()
    }
}

struct Paused<M: Memory> {
    space: SweptSpace<M>,
    full: FullCollection<M>,
}

impl<M: Memory> Instance<M> for Paused<M> {
    fn refill(
        &self,
        context: &Context<'_, M>,
        need: Need,
        buffers: &mut Vec<Buffer>,
    ) -> Result<(), OutOfMemory> {
        let take = |buffers: &mut _| self.space.take(need, buffers);
        take_or_collect(context, buffers, take, |stopped, buffers| {
            self.full.run(stopped, &self.space) && take(buffers)
        })
    }

    fn retire(&self, buffers: &[Buffer]) {
        self.full.roots.note_objects(buffers);
        self.space.give_back(buffers);
    }

    fn used_bytes(&self) -> Option<u64> {
        Some(self.space.occupied_bytes())
    }

    fn collect(&self, context: &Context<'_, M>, _: Request) {
        context.pause("full", |stopped| self.full.run(stopped, &self.space));
    }
}

/// An instance of `mark-sweep` with `concurrent: true`.
pub struct Concurrent<M: Memory> {
    space: ConcurrentSpace<M>,
    full: FullCollection<M>,
    scans_by_handshake: bool,
}

impl<M: Memory> Steps<M> for Concurrent<M> {
    fn controller(&self) -> &Controller<M> {
        &self.space.controller
    }

    fn marking(&self) -> &ConcurrentMarking<M> {
        &self.space.marking
    }

    fn initial_mark(&self, cycle: &Cycle<'_, M>) -> Result<Marker<M>, Abandoned> {
        if self.scans_by_handshake {
            return cycle.phase("initial mark", || self.space.marking.begin_by_handshakes(cycle));
        }
        cycle.pause("initial mark", |stopped| Ok(self.space.marking.begin(stopped, &[])))
    }

    fn pause_remark(&self, cycle: &Cycle<'_, M>, marker: &mut Marker<M>) -> Result<(), Abandoned> {
        cycle.pause("remark", |stopped| {
            self.space.remark(stopped, &[], marker, &self.full.crew);
            Ok(())
        })
    }

    fn reclaim(&self, cycle: &Cycle<'_, M>) -> Result<(), Abandoned> {
        self.space.swept.sweep_concurrently(cycle, self.space.marking.crew())
    }
}

impl<M: Memory> Concurrent<M> {
    /// Helps with the sweep if it must.
    fn take(&self, need: Need, buffers: &mut Vec<Buffer>) -> bool {
        let has_taken = self.space.take_or_sweep(need, buffers);
        self.space.start_cycle_if_due(0);
        has_taken
    }

    fn collect_full(&self, stopped: &Stopped<'_, M>) -> bool {
        // A stale word could revive an unswept object that refers to a swept one.
        while self.full.roots.starts().is_some() && self.space.swept.sweep_a_block() {}
        self.space.abandon(stopped);
        self.full.run(stopped, &self.space.swept)
    }
}

impl<M: Memory> Instance<M> for Concurrent<M> {
    fn refill(
        &self,
        context: &Context<'_, M>,
        need: Need,
        buffers: &mut Vec<Buffer>,
    ) -> Result<(), OutOfMemory> {
        let take = |buffers: &mut _| self.take(need, buffers);
        if take(buffers) {
            return Ok(());
        }
        self.space.trigger.note_late();
        let take_if_worth_it = |buffers: &mut _| self.space.swept.last_sweep_was_worth_it() && take(buffers);
        // Twice, since the cycle under way keeps all that was allocated during it.
        self.controller().stall(context);
        if take_if_worth_it(buffers) {
            return Ok(());
        }
        self.controller().stall(context);
        take_or_collect(context, buffers, take_if_worth_it, |stopped, buffers| {
            stopped.events().count(CONCURRENT_MODE_FAILURES, 1);
            self.collect_full(stopped) && take(buffers)
        })
    }

    fn retire(&self, buffers: &[Buffer]) {
        self.full.roots.note_objects(buffers);
        self.space.give_back(buffers);
    }

    fn used_bytes(&self) -> Option<u64> {
        Some(self.space.occupied_bytes())
    }

    fn collect(&self, context: &Context<'_, M>, request: Request) {
        if request == Request::Concurrent {
            self.controller().run_and_wait(context);
        } else {
            context.pause("full", |stopped| self.collect_full(stopped));
        }
    }

    fn rooted_globally(&self, object: Object) {
        self.space.marking.rooted_globally(object);
    }

    fn run(&self, context: &Context<'_, M>) {
        self.space.serve(context, self);
    }

    fn shut_down(&self) {
        self.controller().shut_down();
    }
}
