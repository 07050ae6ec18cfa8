//! Many threads that sleep in safe regions, and all wake at once.

use gclab_runtime::mutator::{Array, Root, Scalars};
use gclab_runtime::options::{Kind, Setting};
use gclab_runtime::plugin::About;
use gclab_runtime::{Barrier, Mutator};

use crate::{Checksum, Driver, Part, Plan, Workload, standard_settings};

const RATE: Setting = Setting {
    name: "rate",
    help: "operations a second, so that each thread wakes `rate / threads` times; 0 never sleeps",
    kind: Kind::Count { default: 10_000, min: 0, max: 1_000_000_000 },
};

const BURST: Setting = Setting {
    name: "burst",
    help: "notes that a thread replaces each time it wakes",
    kind: Kind::Count { default: 100, min: 0, max: 1 << 30 },
};

const WORDS: usize = 7;

/// The `sleepers` workload.
pub struct Sleepers;

impl Workload for Sleepers {
    const ABOUT: About = About {
        name: "sleepers",
        summary: "threads sleep in safe regions, and wake together to replace some notes",
        settings: &{
            let [size, ops, warmup, _] = standard_settings("notes of 64 bytes", 100_000, 20_000);
            [size, ops, warmup, RATE, BURST]
        },
    };
    type Shared = ();

    fn share<B: Barrier>(_: &mut Mutator<'_, B>, _: &Plan) {}

    fn run<B: Barrier>(m: &mut Mutator<'_, B>, (): &(), part: Part<'_>, driver: Driver<'_, B>) -> Checksum {
        let Part { size, mut rng, options, .. } = part;
        let notes = m.alloc_array::<Scalars<u64>>(size).1.into_root();
        (0..size).for_each(|index| _ = replace(m, &notes, index, rng.bits() >> 32));

        let burst = options.number(&BURST);
        let mut checksum = driver.operate_sleeping(m, |m| {
            let round = |_| {
                m.poll();
                replace(m, &notes, rng.below(size), rng.bits() >> 32)
            };
            (0..burst).map(round).sum()
        });

        for index in 0..size {
            checksum += m.read(m.follow(m.get(&notes), index), WORDS - 1);
            m.poll();
        }
        checksum
    }
}

/// Returns the stamp of the note that was there.
#[inline(never)]
fn replace<'h, B: Barrier>(
    m: &mut Mutator<'h, B>,
    notes: &Root<'h, Array<Scalars<u64>>>,
    index: usize,
    stamp: u64,
) -> u64 {
    let (m, note) = m.alloc_scalars::<u64>(WORDS);
    let notes = m.get(notes);
    let old = m.load(notes, index).map_or(0, |old| m.read(old, WORDS - 1));
    m.store(notes, index, note.with(WORDS - 1, stamp).publish());
    old
}
