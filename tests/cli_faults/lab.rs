//! A lab whose collectors misbehave to order.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{fs, hint, process, thread};

use gclab_harness::lab::{Configuration, Failure, Lab, Measurement};
use gclab_report::trace::empty_histogram;
use gclab_runtime::events::{Event, EventKind};
use gclab_runtime::options::{Options, Setting};
use gclab_runtime::plugin::{About, Refusal, Role};
use gclab_workloads::standard_settings;
use rustix::process::{Signal, kill_process};

/// Of a workload that needs `size` bytes of heap. A `slow` collector needs twice that, and twice the time.
const SIZED: &[Setting] = &standard_settings("bytes", 10 << 20, 1000);

pub struct FaultyLab;

impl gclab::cli::Checkable for FaultyLab {
    fn subjects(&self) -> &gclab::verify::Subjects {
        gclab::verify::Subjects::NONE
    }
}

impl Lab for FaultyLab {
    fn collectors(&self) -> Vec<About> {
        let names =
            ["sound", "greedy", "wrong", "starved", "failing", "aborting", "quitting", "hanging", "slow"];
        names.map(|name| About { name, summary: "", settings: &[] }).to_vec()
    }

    fn barriers(&self) -> Vec<(Role, About)> {
        Vec::new()
    }

    fn workloads(&self) -> Vec<About> {
        vec![
            About { name: "idle", summary: "", settings: &[] },
            About { name: "sized", summary: "", settings: SIZED },
        ]
    }

    fn default_barriers(&self, _: &str, _: &Options) -> BTreeMap<Role, String> {
        BTreeMap::new()
    }

    fn check(&self, _: &Configuration) -> Result<(), Refusal> {
        Ok(())
    }

    fn invoke(&self, configuration: &Configuration) -> Result<Measurement, Failure> {
        let cost = if configuration.collector == "slow" { 2 } else { 1 };
        let needed = cost * configuration.workload_options.number(&SIZED[0]);
        if configuration.workload == "sized" && configuration.heap_bytes < needed {
            return Err(Failure::OutOfMemory);
        }
        match configuration.collector.as_str() {
            "slow" => {
                return Ok(Measurement {
                    wall: Duration::from_millis(80),
                    ..measurement(configuration.seed)
                });
            }
            "wrong" => return Ok(measurement(0xbad)),
            "starved" => return Err(Failure::OutOfMemory),
            "failing" => return Err(Failure::Crashed("slot 3 dangles".to_owned())),
            "aborting" => {
                println!("last words");
                kill_process(rustix::process::getpid(), Signal::KILL).unwrap();
            }
            "quitting" => process::exit(0),
            "hanging" if !fs::exists("cured").unwrap() => {
                let lock = fs::File::create("alive").unwrap();
                lock.lock().unwrap();
                fs::write("started", process::id().to_string()).unwrap();
                thread::sleep(Duration::from_secs(120));
            }
            "greedy" => drop(hint::black_box(vec![1_u8; 100 << 20])),
            _ => println!("a plug-in may print"),
        }
        let profile = configuration.profile.then(|| ("loads".to_owned(), 1.5)).into_iter().collect();
        Ok(Measurement { profile, ..measurement(configuration.seed) })
    }
}

fn measurement(checksum: u64) -> Measurement {
    let ms = Duration::from_millis;
    let event = |name, kind| Event::new(name, ms(1), kind);
    let mut latencies = empty_histogram();
    (1..=1000).for_each(|ns| latencies.record(ns).unwrap());
    Measurement {
        checksum,
        wall: ms(40),
        cpu: ms(50),
        collector_cpu: Some(ms(15)),
        latencies,
        events: vec![
            event("young", EventKind::Pause(ms(2))),
            event("young", EventKind::Pause(ms(3))),
            event("mark", EventKind::Phase(ms(6))),
            event("full", EventKind::Pause(ms(7))),
            event("allocation", EventKind::Stall(ms(4))),
        ]
        .into(),
        counters: [("promotion_failures".to_owned(), 1), ("young_collections".to_owned(), 2)].into(),
        allocated_objects: 5,
        allocated_bytes: 80,
        metadata_bytes: 9,
        profile: BTreeMap::new(),
    }
}
