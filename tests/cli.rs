//! The real command, on real heaps.

mod cli_support;

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use cli_support::{Desk, Ended};
use gclab::harness::lab::Lab;

const STUDIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/experiments");

fn desk() -> Desk {
    Desk::new(|| Command::new(env!("CARGO_BIN_EXE_gclab")))
}

#[test]
fn an_experiment_leaves_records_and_a_report_that_can_be_rebuilt() {
    let desk = desk();
    let experiment = "collectors: [{name: serial, remembering: [card, slot]}, mark-compact]\n\
                      workloads: {name: trees, size: 100, ops: 4000, warmup: 100, rate: [0, 1e6]}\n\
                      heap: 8MiB\ninvocations: 1";
    desk.run(experiment).expect(0, &["serial slot", "open loop at 1000000 ops/s", "closed loop"]);
    assert_eq!(desk.column("status"), ["ok"; 6]);
    assert_eq!(desk.column("operations"), [4000; 6]);
    assert_eq!(desk.column("checksum").iter().map(ToString::to_string).collect::<BTreeSet<_>>().len(), 1);
    assert!(desk.column("pause_count").iter().all(|count| count.as_u64() > Some(0)));
    assert!(desk.read("out/manifest.json").contains("\"compiler\": \"rustc "));

    let derived = [
        "out/summary.txt",
        "out/figures/01-trees-rate-0.service-time.svg",
        "out/figures/02-trees-rate-1000000.latency.svg",
        "out/histograms/001-trees-rate-0-serial-card.pause.hlog",
        "out/histograms/006-trees-rate-1000000-mark-compact.latency.hgrm",
    ];
    let before = derived.map(|name| desk.read(name));
    derived.iter().for_each(|name| fs::remove_file(desk.path(name)).unwrap());
    desk.gclab("report out").expect(0, &[&before[0]]);
    assert_eq!(derived.map(|name| desk.read(name)), before);
}

#[test]
fn a_heap_that_is_too_small_is_a_result() {
    let desk = desk();
    let experiment = "collectors: serial\nworkloads: {name: cache, size: 50_000, ops: 100, warmup: 0}\n\
                      heap: [2MiB, 64MiB]\ninvocations: 1";
    desk.run(experiment).expect(0, &["1 out-of-memory"]);
    assert_eq!(desk.column("status"), ["out-of-memory", "ok"]);
}

#[test]
fn bad_input_is_refused_before_anything_is_written() {
    let desk = desk();
    desk.run("collectors: serial\nworkloads:\n  - tress")
        .expect(2, &["test.yaml:3:", "did you mean `trees`"]);
    desk.run("collectors: serial\nworkloads: trees\nheap: 900TiB").expect(2, &["test.yaml:3:", "memory"]);
    desk.run(&"#".repeat(2 << 20)).expect(2, &["limit of 1MiB"]);
    desk.gclab("run absent.yaml").expect(2, &["absent.yaml"]);
    desk.gclab("report out").expect(2, &["not a result folder"]);
    assert!(!desk.path("out").exists() && !desk.path("results").exists());
}

#[test]
fn init_writes_valid_files_and_overwrites_none() {
    let desk = desk();
    desk.gclab("init").expect(0, &["experiment.yaml"]);
    desk.gclab("run experiment.yaml --dry-run").expect(0, &["9 runs of 3 configurations"]);
    for study in fs::read_dir(STUDIES).unwrap() {
        let file = study.unwrap().file_name().into_string().unwrap();
        desk.gclab(&format!("init {}", file.trim_end_matches(".yaml"))).expect(0, &[&file]);
        assert_eq!(desk.read(&file), fs::read_to_string(format!("{STUDIES}/{file}")).unwrap());
    }
    assert!(!desk.path("results").exists());
    fs::write(desk.path("experiment.yaml"), "mine").unwrap();
    desk.gclab("init").expect(2, &["exists"]);
    assert_eq!(desk.read("experiment.yaml"), "mine");
    desk.gclab("init quikstart").expect(2, &["did you mean `quickstart`", "hotspot"]);
}

#[test]
fn list_names_all_that_is_registered() {
    let lab = gclab::builtin();
    let barriers = lab.barriers().into_iter().map(|(_, about)| about).collect();
    let mut phrases = vec!["remembering: card ", "needs no barrier", "heap: 256MiB"];
    for about in [lab.collectors(), barriers, lab.workloads()].concat() {
        phrases.extend(about.settings.iter().map(|setting| setting.name).chain([about.name]));
    }
    desk().gclab("list").expect(0, &phrases);
}

#[test]
fn the_schema_and_the_completions_come_from_what_is_there() {
    let (desk, lab) = (desk(), gclab::builtin());
    let schema: serde_json::Value = serde_json::from_str(&desk.gclab("schema").text).unwrap();
    for (kind, abouts) in [("collector", lab.collectors()), ("workload", lab.workloads())] {
        let entry = &schema["definitions"][kind];
        for about in abouts {
            assert!(entry["else"]["enum"].as_array().unwrap().contains(&about.name.into()), "{}", about.name);
            assert!(
                about.settings.iter().all(|setting| entry["then"]["properties"][setting.name].is_object())
            );
        }
    }
    for shell in ["bash", "zsh", "fish"] {
        let ended = desk.gclab(&format!("completions {shell}"));
        ended.expect(0, &["dry-run", "verify"]);
        assert!(!ended.text.contains("invoke-child"));
    }
    desk.gclab("completions bash").expect(0, &["quickstart"]);
}

#[test]
fn a_missing_jvm_or_slurm_is_found_before_anything_runs() {
    let desk = desk();
    desk.run("workloads: trees\ncollectors:\n  - serial\n  - {name: hotspot, java_home: /no/jdk}")
        .expect(2, &["test.yaml:4:", "cannot run /no/jdk/bin/java"]);
    fs::write(desk.path("test.yaml"), "collectors: serial\nworkloads: trees").unwrap();
    Ended::of(desk.command("run test.yaml --slurm").env("PATH", "/no/slurm"))
        .expect(2, &["cannot run sbatch"]);
    desk.gclab("run test.yaml --slurm --dry-run").expect(0, &["3 tasks"]);
    assert!(!desk.path("out").exists() && !desk.path("results").exists());
}

#[test]
fn stress_counts_its_collections_and_refuses_what_cannot_run() {
    let desk = desk();
    desk.gclab("stress G1 satb --collections 2000").expect(0, &["g1 satb g1-queue", "runs that passed"]);
    desk.gclab("stress g2").expect(2, &["`g2`"]);
    desk.gclab("stress serial satb").expect(2, &["do not run together"]);
    desk.gclab("stress none").expect(2, &["never collects"]);
}
