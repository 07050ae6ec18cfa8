//! A window of 1 KiB messages in which the oldest dies first.

use gclab_runtime::mutator::{Ref, Scalars};
use gclab_runtime::plugin::About;
use gclab_runtime::{Barrier, Mutator};

use crate::{Checksum, Driver, Part, Plan, Rng, Workload, standard_settings};

const WORDS: usize = 128;

/// The `ring` workload.
pub struct Ring;

impl Workload for Ring {
    const ABOUT: About = About {
        name: "ring",
        summary: "replaces the four oldest messages of a window",
        settings: &standard_settings("messages of 1 KiB in the windows", 64_000, 2_000_000),
    };
    type Shared = ();

    fn share<B: Barrier>(_: &mut Mutator<'_, B>, _: &Plan) {}

    fn run<B: Barrier>(m: &mut Mutator<'_, B>, (): &(), part: Part<'_>, driver: Driver<'_, B>) -> Checksum {
        let Part { size, mut rng, .. } = part;
        let window = m.alloc_array::<Scalars<u64>>(size).1.into_root();
        for index in 0..size {
            let (m, message) = message(m, &mut rng);
            m.store(m.get(&window), index, message);
        }

        let mut cursor = 0;
        let mut checksum = driver.operate(m, |m| {
            let mut total = 0;
            for _ in 0..4 {
                let (m, fresh) = message(m, &mut rng);
                let window = m.get(&window);
                total += m.read(m.follow(window, cursor), cursor % WORDS);
                m.store(window, cursor, fresh);
                cursor = if cursor + 1 == size { 0 } else { cursor + 1 };
            }
            total
        });

        for index in 0..size {
            checksum += m.read(m.follow(m.get(&window), index), WORDS - 1);
            m.poll();
        }
        checksum
    }
}

#[inline(always)]
fn message<'m, 'h, B: Barrier>(
    m: &'m mut Mutator<'h, B>,
    rng: &mut Rng,
) -> (&'m Mutator<'h, B>, Ref<'m, Scalars<u64>>) {
    let (m, words) = m.alloc_scalars::<u64>(WORDS);
    let stamp = rng.bits() >> 32;
    (m, words.fill(|index| stamp + index as u64).publish())
}
