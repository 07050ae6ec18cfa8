//! Runs a workload on a heap, and gathers what its threads measured.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use gclab_runtime::events::{EventLog, Events};
use gclab_runtime::mutator::Allocated;
use gclab_runtime::profile::Counts;
use gclab_runtime::{Barrier, Heap, Mutator};
use hdrhistogram::Histogram;

use crate::driver::Tally;
use crate::gate::{Abandoned, CollectorCpu, Gate};
use crate::{Checksum, Driver, Part, Plan, Workload};

/// What a run measured. All but the checksum covers the measured operations only.
pub struct Outcome {
    /// The sum of the threads' checksums.
    pub checksum: u64,
    /// Elapsed time.
    pub wall: Duration,
    /// Processor time of the whole process.
    pub cpu: Duration,
    /// The part of that which went to the collector's threads, and to mutators that ran pauses.
    pub collector_cpu: Duration,
    /// Nanoseconds per operation.
    pub latencies: Histogram<u64>,
    /// What the operations allocated.
    pub allocated: Allocated,
    /// What the threads counted for a profile.
    pub counts: Counts,
    /// The collector's events, cut to that time and timed from its start.
    pub events: EventLog,
}

/// Why a thread unwound: a panic, [`OutOfMemory`](gclab_runtime::collector::OutOfMemory) or
/// [`HeapFailed`](gclab_runtime::collector::HeapFailed).
pub type Payload = Box<dyn Any + Send>;

/// Runs `W`. If a thread unwinds the others are ended, and its payload is returned.
pub fn run<W: Workload, B: Barrier>(heap: &Heap<B>, plan: &Plan) -> Result<Outcome, Payload> {
    run_erased(
        heap,
        plan,
        |m, plan| Box::new(W::share(m, plan)),
        |m, shared, part, driver| W::run(m, shared.downcast_ref().expect("it was made above"), part, driver),
    )
}

/// Compiled once for each barrier set, and not again for each workload.
#[inline(never)]
fn run_erased<B: Barrier>(
    heap: &Heap<B>,
    plan: &Plan,
    share: fn(&mut Mutator<'_, B>, &Plan) -> Box<dyn Any + Sync>,
    run: fn(&mut Mutator<'_, B>, &dyn Any, Part<'_>, Driver<'_, B>) -> Checksum,
) -> Result<Outcome, Payload> {
    let shared = &*catch_unwind(AssertUnwindSafe(|| heap.attach(|m| share(m, plan))))?;
    run_threads(heap.events(), &|| heap.collector_cpu(), plan.threads, &|thread, gate, tally| {
        let driver = Driver { heap, plan, gate, tally, counters: Default::default() };
        heap.attach(|m| run(m, shared, plan.part(thread), driver))
    })
}

type Body<'a> = dyn Fn(usize, &Gate<'_>, &mut Tally) -> Checksum + Sync + 'a;

fn run_threads(
    events: &Events,
    collector_cpu: &CollectorCpu<'_>,
    threads: usize,
    body: &Body<'_>,
) -> Result<Outcome, Payload> {
    let gate = &Gate::new(threads, events, collector_cpu);
    let run_one = |thread| {
        let mut tally = Tally::new();
        let checksum = catch_unwind(AssertUnwindSafe(|| body(thread, gate, &mut tally)));
        checksum.map(|checksum| (checksum, tally)).inspect_err(|_| gate.abandon())
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let spawn = |thread| {
            let builder = std::thread::Builder::new().name(format!("mutator-{thread}"));
            builder.spawn_scoped(scope, move || run_one(thread)).inspect_err(|_| gate.abandon())
        };
        let running: Vec<_> = (0..threads).map(spawn).collect();
        let cannot_start = |error| Box::new(format!("cannot start a mutator: {error}")) as Payload;
        running.into_iter().map(|thread| thread.map_err(cannot_start)?.join()?).collect()
    });
    // The first error should be a cause, not a consequence.
    results.sort_by_key(|result| result.as_ref().is_err_and(|payload| payload.is::<Abandoned>()));
    Ok(gather(results.into_iter().collect::<Result<_, _>>()?, gate, events))
}

fn gather(threads: Vec<(Checksum, Tally)>, gate: &Gate<'_>, events: &Events) -> Outcome {
    let (mut checksum, mut total) = (Checksum(0), Tally::new());
    for (part, tally) in threads {
        checksum += part.0;
        total.latencies += tally.latencies;
        total.counts += tally.counts;
        total.allocated.objects += tally.allocated.objects;
        total.allocated.bytes += tally.allocated.bytes;
    }
    let [_, from, to] = gate.passages()[..] else { unreachable!("a checksum proves three passages") };
    let cpu = to.cpu - from.cpu;
    Outcome {
        checksum: checksum.0,
        wall: to.wall - from.wall,
        cpu,
        // The two clocks are read microseconds apart.
        collector_cpu: cpu.min(to.collector_cpu.saturating_sub(from.collector_cpu)),
        latencies: total.latencies,
        allocated: total.allocated,
        counts: total.counts,
        events: events.within(from.wall..to.wall),
    }
}
