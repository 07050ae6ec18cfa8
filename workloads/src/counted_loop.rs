//! A long loop that allocates nothing, so that only its polls let a pause begin.

use std::ops::Range;

use gclab_runtime::mutator::{Root, Scalars};
use gclab_runtime::options::{Kind, Setting};
use gclab_runtime::plugin::About;
use gclab_runtime::polling::Poll;
use gclab_runtime::{Barrier, Mutator};

use crate::{Checksum, Driver, Part, Plan, Workload, standard_settings};

const POLL_EVERY: Setting = Setting {
    name: "poll_every",
    help: "rounds between two polls; 0 is a loop without any",
    kind: Kind::Count { default: 1000, min: 0, max: i32::MAX as u64 },
};

const GARBAGE: Setting = Setting {
    name: "garbage",
    help: "what each operation allocates after its loop, in whole KiB",
    kind: Kind::Bytes { default: 256 << 10, min: 0, max: 1 << 30, power_of_two: false },
};

/// With its header and length, an array of this many words takes 1 KiB, or 8 bytes more if those are wide.
const GARBAGE_WORDS: usize = 127;

/// The `counted-loop` workload.
pub struct CountedLoop;

impl Workload for CountedLoop {
    const ABOUT: About = About {
        name: "counted-loop",
        summary: "sums an array in a loop with few polls or none",
        settings: &{
            let [size, ops, warmup, rate] =
                standard_settings("4-byte elements in the arrays, one for each round", 2_000_000, 4_000);
            [size, ops, warmup, rate, POLL_EVERY, GARBAGE]
        },
    };
    type Shared = ();

    fn share<B: Barrier>(_: &mut Mutator<'_, B>, _: &Plan) {}

    fn run<B: Barrier>(m: &mut Mutator<'_, B>, (): &(), part: Part<'_>, driver: Driver<'_, B>) -> Checksum {
        let Part { size, mut rng, options, .. } = part;
        let (poll_every, garbage) = (options.number(&POLL_EVERY) as usize, options.number(&GARBAGE));
        let array = m.alloc_scalars::<u32>(size).1.fill(|_| rng.bits() as u32).into_root();
        driver.operate(m, |m| {
            let sum = match (poll_every, m.kind_of_poll()) {
                (1, Poll::Flag(poll)) => sum_polling(m, &array, size, move || poll.is_due()),
                (1, Poll::Page(poll)) => sum_polling(m, &array, size, move || poll.is_due()),
                _ => sum_in_strips(m, &array, size, poll_every),
            };
            m.write(m.get(&array), rng.below(size), sum as u32);
            (0..garbage >> 10).for_each(|_| _ = m.alloc_scalars::<u64>(GARBAGE_WORDS).1.publish());
            sum
        })
    }
}

fn sum_polling<'h, B: Barrier>(
    m: &mut Mutator<'h, B>,
    array: &Root<'h, Scalars<u32>>,
    size: usize,
    is_due: impl Fn() -> bool + Copy,
) -> u64 {
    let (mut total, mut rounds) = (0, 0..size);
    loop {
        let sum;
        (sum, rounds) = sum_until(m, array, rounds, is_due);
        total += sum;
        if rounds.is_empty() {
            return total;
        }
        m.stop();
    }
}

/// Strip mining: an inner loop without polls, in an outer one with.
fn sum_in_strips<'h, B: Barrier>(
    m: &mut Mutator<'h, B>,
    array: &Root<'h, Scalars<u32>>,
    size: usize,
    poll_every: usize,
) -> u64 {
    let (mut total, strip) = (0, if poll_every == 0 { size } else { poll_every });
    for first in (0..size).step_by(strip) {
        total += sum_until(m, array, first..size.min(first + strip), || false).0;
        m.poll();
    }
    total
}

/// Runs at least one round. Returns the sum, and the rounds that are left.
#[inline(never)]
fn sum_until<'h, B: Barrier>(
    m: &Mutator<'h, B>,
    array: &Root<'h, Scalars<u32>>,
    mut rounds: Range<usize>,
    is_due: impl Fn() -> bool,
) -> (u64, Range<usize>) {
    let (array, mut sum) = (m.get(array), 0);
    // Tested at the bottom, so that a poll without a branch leaves the loop just one.
    loop {
        sum += u64::from(m.read(array, rounds.start));
        rounds.start += 1;
        if is_due() || rounds.is_empty() {
            return (sum, rounds);
        }
    }
}
