//! Deep stacks of frames with reference maps: the time to scan roots, and what a conservative scan keeps.

use std::sync::Arc;

use gclab_runtime::address::Position;
use gclab_runtime::events::Events;
use gclab_runtime::mutator::{Frames, Ref, Scalars};
use gclab_runtime::options::{Options, Setting};
use gclab_runtime::plugin::About;
use gclab_runtime::stack::{Code, Cursor, HEAP_ORIGIN, Local, Method, Number, Site, Variable};
use gclab_runtime::{Barrier, Mutator};

use crate::plan::{bytes, count, share};
use crate::{Checksum, Driver, Part, Plan, Rng, Workload, standard_settings};

const SWING: Setting =
    count("swing", "the mean number of frames that an operation pops and pushes", 8, 1, 1 << 20);
const METHODS: Setting = count("methods", "kinds of frame", 256, 1, 1 << 16);
const FRAME_REFERENCES: Setting = count("frame_references", "arrays that a frame allocates", 4, 1, 21);
const FRAME_NUMBERS: Setting = count("frame_numbers", "numbers in a frame", 4, 0, 21);
const FRAME_SPARE: Setting = count("frame_spare", "slots that a frame never writes", 4, 0, 21);
const ARRAY_SIZE: Setting = bytes("array_size", "of each array", 64, 24, 1 << 20);
const DEAD: Setting = share("dead", "references, after a frame's first, that die before it calls", 0.25);
const LOOKALIKES: Setting = share("lookalikes", "numbers that look like addresses in the heap", 0.0);

/// A lookalike points at most this many bytes from the newest array.
const LOOKALIKE_SPREAD: usize = 1 << 20;

type Words = Scalars<u64>;

/// The `deep-stack` workload.
pub struct DeepStack;

impl Workload for DeepStack {
    const ABOUT: About = About {
        name: "deep-stack",
        summary: "returns from a few frames of a deep stack with reference maps, and calls as many",
        settings: &{
            let [size, ops, warmup, rate] = standard_settings("frames on the stacks", 100_000, 500_000);
            [
                size,
                ops,
                warmup,
                rate,
                SWING,
                METHODS,
                FRAME_REFERENCES,
                FRAME_NUMBERS,
                FRAME_SPARE,
                ARRAY_SIZE,
                DEAD,
                LOOKALIKES,
            ]
        },
    };
    type Shared = Program;

    fn share<B: Barrier>(_: &mut Mutator<'_, B>, plan: &Plan) -> Program {
        Program::new(plan)
    }

    fn run<B: Barrier>(
        m: &mut Mutator<'_, B>,
        program: &Program,
        part: Part<'_>,
        driver: Driver<'_, B>,
    ) -> Checksum {
        let Part { thread, size, rng, options, .. } = part;
        let longest_swing = 2 * options.number(&SWING) as usize - 1;
        let mut calls = Calls { program, routines: Vec::new(), rng };
        calls.swing(m, 0, size);

        // A count belongs to the measured span only if it is made in it.
        let (events, reporting) = (driver.heap().events(), (thread == 0).then_some(driver.plan.warmup));
        let mut operations = 0;
        let mut checksum = driver.operate(m, |m| {
            if reporting == Some(operations) {
                program.report(events);
            }
            operations += 1;
            let frames = size.min(1 + calls.rng.below(longest_swing));
            calls.swing(m, frames, frames)
        });

        checksum += calls.swing(m, size, 0);
        checksum
    }
}

/// Methods with random layouts.
pub struct Program {
    code: Arc<Code>,
    routines: Vec<Routine>,
    array_length: usize,
}

/// A method that allocates its arrays, aims a cursor into the first, writes its numbers and calls another.
struct Routine {
    method: Method,
    /// Each variable, with the site at which its array is allocated.
    arrays: Vec<(Site, Local<Words>)>,
    /// Those that are live at the call.
    kept: Vec<Local<Words>>,
    cursor: Cursor<Words>,
    numbers: Vec<Number>,
    lookalikes: Vec<Number>,
    call: Site,
}

impl Program {
    fn new(plan: &Plan) -> Self {
        let (mut code, options) = (Code::default(), &plan.options);
        let mut rng = plan.part(plan.threads).rng;
        let routines =
            (0..options.number(&METHODS)).map(|_| Routine::new(&mut code, options, &mut rng)).collect();
        Self { code: code.into(), routines, array_length: options.number(&ARRAY_SIZE) as usize / 8 - 1 }
    }

    fn report(&self, events: &Events) {
        let maps = self.code.map_statistics();
        events.count("map_sites", maps.sites as u64);
        events.count("distinct_maps", maps.maps as u64);
        events.count("map_bytes", maps.bytes as u64);
        events.count("unshared_map_bytes", maps.unshared_bytes as u64);
    }
}

impl Routine {
    fn new(code: &mut Code, options: &Options, rng: &mut Rng) -> Self {
        let [references, numbers, spare] =
            [FRAME_REFERENCES, FRAME_NUMBERS, FRAME_SPARE].map(|setting| options.number(&setting) as usize);
        let slots = references + 1 + numbers + spare;
        let method = code.method(slots);
        let mut slot = rng.below(slots);
        let mut next_slot = || {
            slot = (slot + 1) % slots;
            slot
        };

        let first = code.local(method, next_slot());
        let cursor = code.cursor(first, next_slot());
        let (mut arrays, mut kept) = (vec![(code.site(method, &[]), first)], vec![first]);
        let mut live: Vec<Variable> = vec![first.into(), cursor.into()];
        for _ in 1..references {
            let local = code.local(method, next_slot());
            arrays.push((code.site(method, &live), local));
            if rng.share() > options.fraction(&DEAD) {
                kept.push(local);
                live.push(local.into());
            }
        }
        let (numbers, lookalikes) = (0..numbers)
            .map(|_| code.number(method, next_slot()))
            .partition(|_| rng.share() > options.fraction(&LOOKALIKES));
        Self { method, arrays, kept, cursor, numbers, lookalikes, call: code.site(method, &live) }
    }
}

/// One thread's calls in progress.
struct Calls<'p> {
    program: &'p Program,
    routines: Vec<&'p Routine>,
    rng: Rng,
}

impl Calls<'_> {
    #[inline(never)]
    fn swing<B: Barrier>(&mut self, m: &mut Mutator<'_, B>, returns: usize, calls: usize) -> u64 {
        m.frames(&self.program.code, |frames| {
            let mut total = 0u64;
            for _ in 0..returns {
                total = total.wrapping_add(self.finish(frames));
            }
            for _ in 0..calls {
                self.begin(frames);
            }
            total
        })
    }

    fn begin<B: Barrier>(&mut self, frames: &mut Frames<'_, '_, B>) {
        let (Program { routines, array_length, .. }, rng) = (self.program, &mut self.rng);
        let routine = &routines[rng.below(routines.len())];
        match self.routines.last() {
            Some(caller) => frames.call(caller.call, routine.method),
            None => frames.enter(routine.method),
        }
        self.routines.push(routine);
        let mut newest = 0;
        for (index, &(site, local)) in routine.arrays.iter().enumerate() {
            let stamp = rng.bits() >> 32;
            let (frames, array) = frames.make_at(site, |m| {
                m.alloc_scalars(*array_length).1.fill(|index| stamp + index as u64).publish()
            });
            frames.set_local(local, array);
            if index == 0 {
                frames.aim(routine.cursor, rng.below(array_length - 1));
            }
            newest = HEAP_ORIGIN + array.object().offset() as u64;
        }
        for &number in &routine.numbers {
            frames.set_number(number, rng.bits() >> 32);
        }
        for &number in &routine.lookalikes {
            frames.set_number(
                number,
                newest + rng.below(2 * LOOKALIKE_SPREAD) as u64 - LOOKALIKE_SPREAD as u64,
            );
        }
        frames.at(routine.call);
    }

    fn finish<B: Barrier>(&mut self, frames: &mut Frames<'_, '_, B>) -> u64 {
        let routine = self.routines.pop().expect("a frame to return from");
        frames.at(routine.call).poll();
        frames.advance(routine.cursor, 1);
        let (array, index) = frames.element(routine.cursor);
        let mut total = frames.read(array, index);
        for &local in &routine.kept {
            total += frames.local(local).map_or(0, |array| stamp(frames, array));
        }
        total += routine.numbers.iter().map(|&number| frames.number(number)).sum::<u64>();
        frames.leave();
        total
    }
}

#[inline(always)]
fn stamp<B: Barrier>(m: &Mutator<'_, B>, array: Ref<'_, Words>) -> u64 {
    let (stamp, last) = (m.read(array, 0), m.scalar_count(array) - 1);
    assert!(m.read(array, last) == stamp + last as u64, "an array's ends do not match");
    stamp
}
