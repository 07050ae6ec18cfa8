//! Objects that move while mutators run: the sets of every load barrier, and the two collectors' own.

use gclab_collectors::parts::evacuator::{LOST_COPY, LOST_KEEP};
use gclab_collectors::parts::marking::BARRIER_WORK;
use gclab_collectors::relocating::{FINISHED_IN_A_PAUSE, FORWARDED, MARK_END_RETRIED};
use gclab_collectors::shenandoah::KEPT;
use gclab_collectors::zgc::{IN_PLACE, LAST_READER, LOST_BLOCK, WAITED};
use gclab_runtime::roles::Loading;

use super::{
    ALL, Suites, Tier, allocating, collecting, copying, everything, new_check, plain, then_collecting,
};
use crate::check::Machine::{Loom, Tso};
use crate::check::{Check, Machine, Suite};
use crate::scenario::generate::Shape;
use crate::stage::{Host, Overlap, Stage, Stretch};
use crate::subject::Subject;

/// The parts of a host's cycle.
struct Stages {
    marking: Stage,
    /// Marking, with the pause that ends it.
    termination: Stage,
    copying: Stage,
    /// Where the collector heals the slots that lead to old copies.
    healing: Stage,
    whole: Stage,
    served: Stage,
    /// Each concurrent step alone.
    phases: Vec<Stage>,
}

impl Stages {
    fn of(subject: &Subject) -> Self {
        let is_colored = subject.contract.load == Some(Loading::Colored);
        let host = if is_colored { Host::Zgc } else { Host::Shenandoah };
        // Neighbours would move with the root, in its block.
        let stage = |overlap| Stage { is_spread: is_colored, ..Stage::new(host, overlap) };
        let stretch = |earlier_cycles, [from, until]: [&'static str; 2], has_pauses| {
            stage(Overlap::Stretch(Stretch { earlier_cycles, from, until, has_pauses }))
        };
        let [start, end] = if is_colored { ["mark start", "mark end"] } else { ["init mark", "final mark"] };
        let copying = if is_colored {
            ["concurrent relocate", "reset"]
        } else {
            ["concurrent evacuation", "init update"]
        };
        let healing =
            if is_colored { ["concurrent mark", end] } else { ["concurrent update", "final update"] };
        let first = [["concurrent mark", end], ["survey", "select"], copying, ["reset", start]];
        let last: &[_] = if is_colored {
            &[["select", "relocate start"]]
        } else {
            &[["select", "init evacuation"], healing, ["cleanup", "reset"]]
        };
        let phases = [&first, last].concat();
        Self {
            marking: stretch(0, ["concurrent mark", end], false),
            termination: stretch(0, ["concurrent mark", "survey"], true),
            copying: stretch(0, copying, false),
            healing: stretch(usize::from(is_colored), healing, false),
            whole: stretch(usize::from(is_colored), [start, start], true),
            served: stage(Overlap::Served),
            phases: phases.iter().map(|&steps| stretch(0, steps, true)).collect(),
        }
    }
}

/// Three threads that count themselves in and out of a region of `zgc` have too many schedules to try all. With
/// three threads loom searches one preemption further than its bound.
fn for_three_copiers(stage: &Stage, tier: Tier) -> Machine {
    if stage.host == Host::Zgc { Loom(tier.pick(0, 0, 1)) } else { Tso }
}

/// The sets of a load barrier. There are none unless `subject` has all that its host needs.
pub fn loading(subject: &Subject, tier: Tier) -> Vec<Suite> {
    let Stages { marking, copying: moving, healing, .. } = Stages::of(subject);

    let crowded = for_three_copiers(&moving, tier);

    let mut suites = Suites::new(subject);
    suites.add(Tso, &healing, everything(2, 1, &[2]), tier.pick(200, ALL, ALL));
    suites.add(Tso, &healing, plain(2, 1, &[1, 1]), ALL);
    suites.add(Tso, &moving, everything(2, 1, &[2]), tier.pick(40, 400, ALL));
    suites.add(crowded, &moving, plain(2, 1, &[1, 1]), ALL);
    suites.add(Tso, &marking, plain(3, 1, &[3]), ALL);
    suites.add(Tso, &marking, plain(3, 1, &[4]), tier.pick(0, 1_000, ALL));
    suites.add(Tso, &marking, Shape { guest: true, ..plain(3, 1, &[3]) }, tier.pick(50, ALL, ALL));
    suites.add(Tso, &marking, everything(3, 1, &[tier.pick(2, 2, 3)]), tier.pick(200, ALL, ALL));
    suites.add(Tso, &moving, everything(3, 1, &[3]), tier.pick(0, 20, 200));
    suites.add(Tso, &healing, everything(3, 1, &[3]), tier.pick(0, 500, ALL));
    suites.add(Tso, &moving, copying(2, 2, &[2]), tier.pick(0, 50, ALL));
    suites.add(Tso, &healing, everything(2, 1, &[2, 2]), tier.pick(0, 100, 3_000));
    suites.add(crowded, &moving, everything(2, 1, &[2, 2]), tier.pick(0, 10, 20));
    suites.add(Loom(2), &moving, plain(2, 1, &[2]), ALL);
    suites.add(Loom(2), &healing, everything(2, 1, &[2]), tier.pick(10, 30, ALL));
    suites.add(Loom(1), &moving, plain(2, 1, &[2, 1]), tier.pick(0, 4, 40));
    suites.list
}

fn collector(subject: &Subject, tier: Tier) -> Vec<Suite> {
    let Stages { termination, copying, whole, served, phases, .. } = Stages::of(subject);
    let with_room = |stage: &Stage, buffers| Stage { room: Some(buffers), ..stage.clone() };

    let mut suites = Suites::new(subject);
    suites.add(Tso, &termination, plain(3, 1, &[3]), tier.pick(5, 10, 100));
    for buffers in [0, 1] {
        suites.add(Tso, &with_room(&copying, buffers), plain(2, 1, &[1]), ALL);
        suites.add(Tso, &with_room(&copying, buffers), plain(3, 1, &[2]), tier.pick(10, 30, ALL));
        suites.add(
            for_three_copiers(&copying, tier),
            &with_room(&copying, buffers),
            plain(2, 1, &[1, 1]),
            tier.pick(5, ALL, ALL),
        );
        suites.add(Loom(2), &with_room(&copying, buffers), plain(2, 1, &[2]), tier.pick(5, 20, ALL));
    }
    suites.add(Tso, &copying, allocating(2, 1, &[3]), tier.pick(5, 40, ALL));
    // A collection finishes the cycle in a pause, from before or after each of them.
    phases
        .iter()
        .for_each(|phase| suites.add(Tso, phase, then_collecting(plain(2, 1, &[2])), tier.pick(1, 3, ALL)));
    if copying.host == Host::Zgc {
        // The pair lies in one block, and then with its first object across two.
        for bytes in [16, 504] {
            let pair = Stage {
                pair_behind: Some(bytes),
                heap_bytes: Some(8 * 2048),
                ..copying.clone().with("region_size", 2048)
            };
            for stage in [&pair, &with_room(&pair, 0), &with_room(&pair, 1)] {
                suites.add(Tso, stage, plain(3, 1, &[tier.pick(1, 1, 2)]), ALL);
                suites.add(Loom(1), stage, plain(3, 1, &[3]), tier.pick(2, 5, 100));
            }
        }
    }
    let two_workers = Stage { gc_threads: 2, ..copying.clone().with("concurrent_threads", 2) };
    suites.add(Loom(tier.pick(1, 1, 2)), &two_workers, plain(3, 1, &[]), tier.pick(0, 3, ALL));
    suites.add(Loom(1), &whole, collecting(allocating(2, 1, &[2])), tier.pick(1, 2, 20));
    suites.add(Loom(1), &served, then_collecting(plain(1, 1, &[0])), 1);
    suites.add(Loom(1), &with_room(&served, 0), allocating(1, 1, &[1]), ALL);
    // A load barrier has had its larger sets in its own check.
    [suites.list, loading(subject, tier.pick(Tier::Weakening, Tier::Weakening, Tier::Default))].concat()
}

pub fn checks(subjects: &[Subject], tier: Tier) -> Vec<Check> {
    let check = |name, summary, loading, paths: &[_]| {
        let own = subjects.iter().filter(|subject| subject.contract.load == Some(loading));
        Check {
            required_paths: [&[FORWARDED, BARRIER_WORK, MARK_END_RETRIED, FINISHED_IN_A_PAUSE], paths]
                .concat(),
            ..new_check(name, summary, own.flat_map(|subject| collector(subject, tier)).collect())
        }
    };
    vec![
        check(
            "zgc",
            "mutators race a relocator, healing races stores, regions are reused, marking ends",
            Loading::Colored,
            &[LOST_BLOCK, LAST_READER, IN_PLACE, WAITED],
        ),
        check(
            "shenandoah",
            "mutators race an evacuator, updating races stores, objects find no room, marking ends",
            Loading::Forwarded,
            &[LOST_COPY, LOST_KEEP, KEPT],
        ),
    ]
}
