//! A stall in an open loop must count against every operation that it delays, and no other.

use std::process::{Command, ExitCode};
use std::time::{Duration, Instant};
use std::{env, thread};

use gclab::Registry;
use gclab::collectors::MarkCompact;
use gclab_report::trace::Histograms;
use gclab_runtime::plugin::About;
use gclab_runtime::{Barrier, Mutator};
use gclab_workloads::{Checksum, Driver, Part, Plan, Workload, standard_settings};

use crate::AS_GCLAB;
use crate::cli_support::Desk;

pub const LAB: &str = "stalling";
const OPS: usize = 5000;
const INTERVAL_NS: u64 = 100_000;
const STALL_NS: u64 = 50_000_000;

/// Sleeps in one operation. It prints when each ended by a clock of its own, so that the test knows of
/// whatever else delayed them on a busy machine.
struct Stalling;

impl Workload for Stalling {
    const ABOUT: About = About { name: LAB, summary: "", settings: &standard_settings("", 1, OPS as u64) };
    type Shared = ();

    fn share<B: Barrier>(_: &mut Mutator<'_, B>, _: &Plan) {}

    fn run<B: Barrier>(m: &mut Mutator<'_, B>, (): &(), _: Part<'_>, driver: Driver<'_, B>) -> Checksum {
        let (mut ends, origin) = (Vec::with_capacity(OPS + 1), Instant::now());
        let checksum = driver.operate(m, |_| {
            if ends.len() == OPS / 2 {
                thread::sleep(Duration::from_nanos(STALL_NS));
            }
            ends.push(origin.elapsed().as_nanos());
            0
        });
        ends.push(origin.elapsed().as_nanos());
        println!("{ends:?}");
        checksum
    }
}

pub fn main() -> ExitCode {
    gclab::cli::main(&Registry::default().collector::<MarkCompact>().workload::<Stalling>())
}

pub fn a_stall_shows_in_the_tail_with_the_right_weight(_: Desk) {
    let desk = Desk::new(|| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.env(AS_GCLAB, LAB);
        command
    });
    let rate = 1_000_000_000 / INTERVAL_NS;
    let settings = format!("threads: 1\nheap: 1MiB\ninvocations: 1\nrate: {rate}");
    desk.run(&format!("collectors: mark-compact\nworkloads: {LAB}\n{settings}")).expect(0, &[]);
    let latency = Histograms::read(&desk.path("out/invocations/001-01")).unwrap().latency;
    assert_eq!(latency.len(), OPS as u64);
    // On an idle machine, the slowest hundredth is the first 50 of the 500 that were due during the stall.
    assert!(desk.column("latency_p99_ns")[0].as_u64() >= Some(STALL_NS - 51 * INTERVAL_NS));

    // The driver's clock started after the workload's, and it read the end of an operation before the next ended.
    let ends: Vec<u64> = serde_json::from_str(&desk.read("out/invocations/001-01.log")).unwrap();
    let at_most: Vec<u64> = (0..).zip(&ends[1..]).map(|(index, end)| end - index * INTERVAL_NS).collect();
    for threshold in (1..=10).map(|tenths| tenths * STALL_NS / 10) {
        let seen = latency.count_between(threshold, u64::MAX);
        let least = (STALL_NS - threshold) / INTERVAL_NS + 1;
        let most = at_most.iter().filter(|&&ns| ns >= latency.lowest_equivalent(threshold)).count() as u64;
        println!("from {threshold} ns: {least} <= {seen} <= {most}");
        assert!((least..=most).contains(&seen));
    }
}
