//! Every bound here follows from the order of events, so a slow machine cannot break one.

use std::time::Duration;

use gclab_barriers::{Card, Satb};
use gclab_collectors::{MarkSweep, Parallel};
use gclab_runtime::events::EventKind;
use gclab_runtime::options::Options;
use gclab_runtime::plugin::About;
use gclab_runtime::{Barrier, Heap, Mutator};
use gclab_workloads::runner::{self, Outcome};
use gclab_workloads::{Checksum, Driver, Part, Plan, Trees, Workload, standard_settings};

use crate::heap;

const STALL: Duration = Duration::from_millis(200);
const OPS: u64 = 100;

/// Its first operation stalls, and the others take no time.
struct Stalling;

impl Workload for Stalling {
    const ABOUT: About = About { name: "stalling", summary: "", settings: &standard_settings("", 1, OPS) };
    type Shared = ();

    fn share<B: Barrier>(_: &mut Mutator<'_, B>, _: &Plan) {}

    fn run<B: Barrier>(m: &mut Mutator<'_, B>, (): &(), _: Part<'_>, driver: Driver<'_, B>) -> Checksum {
        let mut stall = STALL;
        driver.operate(m, |_| {
            std::thread::sleep(std::mem::take(&mut stall));
            0
        })
    }
}

fn run<W: Workload, B: Barrier>(heap: &Heap<B>, options: Options, threads: usize) -> Outcome {
    runner::run::<W, B>(heap, &Plan::new(&W::ABOUT, &options, threads, 1).unwrap()).unwrap()
}

fn parallel() -> Heap<Card> {
    heap::<Parallel, _>(Options::default())
}

fn stalling_at(rate: u64) -> Outcome {
    let outcome = run::<Stalling, _>(&parallel(), Options::default().with("rate", rate), 1);
    assert_eq!(outcome.latencies.len(), OPS);
    outcome
}

#[test]
fn an_open_loop_charges_a_stall_to_the_operations_behind_it() {
    // All are due within the first half of the stall.
    let latencies = stalling_at(1000).latencies;
    assert!(Duration::from_nanos(latencies.min()) >= STALL / 2, "{} ns", latencies.min());
}

#[test]
fn an_open_loop_waits_for_each_start() {
    let rate = 250;
    assert!(stalling_at(rate).wall >= Duration::from_millis(1000 * (OPS - 1) / rate));
}

#[test]
fn a_closed_loop_charges_a_stall_once() {
    let Outcome { latencies, wall, .. } = stalling_at(0);
    let least_total: u64 = (latencies.iter_recorded())
        .map(|step| latencies.lowest_equivalent(step.value_iterated_to()) * step.count_at_value())
        .sum();
    assert!(Duration::from_nanos(latencies.max()) >= STALL);
    assert!(Duration::from_nanos(least_total) <= wall);
}

/// Many short runs, since the edges of the measured time are what is tested.
fn assert_pauses_fit<B: Barrier>(heap: &Heap<B>) {
    let mut pauses = 0;
    for _ in 0..100 {
        let options = Options::default().with("size", 60).with("ops", 300).with("warmup", 30);
        let Outcome { events, wall, .. } = run::<Trees, _>(heap, options, 3);
        let mut end = Duration::ZERO;
        for event in events.iter() {
            let EventKind::Pause(length) = event.kind else { continue };
            assert!(event.start >= end, "{event:?} begins before {end:?}");
            (end, pauses) = (event.start + length, pauses + 1);
            assert!(end <= wall, "{event:?} ends after the wall time of {wall:?}");
        }
    }
    assert!(pauses > 0);
}

#[test]
fn the_pauses_of_mutators_lie_apart_within_the_wall_time() {
    assert_pauses_fit(&parallel());
}

#[test]
fn so_do_those_of_a_collectors_own_thread() {
    let eager = Options::default().with("concurrent", true).with("start_occupancy", 0.01);
    assert_pauses_fit(&heap::<MarkSweep, Satb>(eager));
}
