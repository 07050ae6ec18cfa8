//! Running the same file again.

use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, fs};

use rustix::process::{Pid, Resource, Rlimit, Signal, kill_process, setrlimit};

use crate::cli_support::{Desk, Ended};
use crate::{AS_GCLAB, experiment, hang};

const AGAIN: &str = "run test.yaml --out out";

#[track_caller]
fn has_each_run_once(desk: &Desk, configurations: u64, invocations: u64) {
    let numbers = |field| desk.column(field).into_iter().map(|value| value.as_u64().unwrap());
    let mut runs: Vec<_> = numbers("configuration").zip(numbers("invocation")).collect();
    runs.sort();
    let expected =
        (1..=configurations).flat_map(|it| (1..=invocations).map(move |invocation| (it, invocation)));
    assert_eq!(runs, expected.collect::<Vec<_>>());
}

pub fn a_killed_campaign_goes_on_where_it_stopped(desk: Desk) {
    let mut parent = hang(&desk);
    parent.kill().unwrap();
    parent.wait().unwrap();
    let before = desk.read("out/runs.jsonl");
    // A line that ends in the middle of a character.
    fs::write(desk.path("out/runs.jsonl"), [before.as_bytes(), b"{\"label\":\"\xc3"].concat()).unwrap();
    desk.gclab("report out").expect(0, &[]);
    desk.gclab("run test.yaml --out out --dry-run").expect(0, &["invocations 3, 1 done", "5 to go"]);
    fs::write(desk.path("cured"), "").unwrap();
    desk.gclab(AGAIN).expect(0, &["resuming with 1 done and 5 to go"]);
    assert!(desk.read("out/runs.jsonl").starts_with(&before));
    assert_eq!(desk.column("status"), ["ok"; 6]);
    has_each_run_once(&desk, 2, 3);
}

pub fn a_run_that_is_told_to_end_is_no_result(desk: Desk) {
    let mut parent = hang(&desk);
    kill_process(Pid::from_raw(desk.read("started").parse().unwrap()).unwrap(), Signal::TERM).unwrap();
    assert_eq!(parent.wait().unwrap().code(), Some(1));
    assert_eq!(desk.column("status"), ["ok"]);
}

/// A limit on the size of files stands in for the disk. It strikes the plan, a run's files or a record.
pub fn a_full_disk_loses_nothing_wherever_it_strikes(desk: Desk) {
    let limited = |bytes| {
        let mut command = desk.command(AGAIN);
        let limit = move || {
            // SAFETY: no handler is installed.
            unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
            Ok(setrlimit(Resource::Fsize, Rlimit { current: Some(bytes), maximum: Some(bytes) })?)
        };
        // SAFETY: both calls are safe between fork and exec.
        Ended::of(unsafe { command.pre_exec(limit) }).expect(1, &["cannot write"]);
    };
    fs::write(desk.path("test.yaml"), experiment("sound", "invocations: 6")).unwrap();
    [0, 300, 2000, 4500].into_iter().for_each(limited);
    let events = desk.path("out/invocations/001-06.events.jsonl");
    std::os::unix::fs::symlink("/dev/full", &events).unwrap();
    desk.gclab(AGAIN).expect(1, &["No space left", "the same command resumes"]);
    assert_eq!(desk.column("status"), ["ok"; 5]);
    fs::remove_file(events).unwrap();
    desk.gclab(AGAIN).expect(0, &[]);
    assert_eq!(desk.column("status"), ["ok"; 6]);
    has_each_run_once(&desk, 1, 6);
}

pub fn invocations_can_be_added_and_failures_are_not_repeated(desk: Desk) {
    let run = |invocations| desk.run(&experiment("sound, failing", &format!("invocations: {invocations}")));
    run(1).expect(1, &["1 crashed"]);
    let before = desk.read("out/runs.jsonl");
    run(3).expect(1, &["2 done and 4 to go", "3 crashed"]);
    assert!(desk.read("out/runs.jsonl").starts_with(&before));
    run(2).expect(2, &["holds 3 invocations of"]);
    has_each_run_once(&desk, 2, 3);
}

pub fn the_keys_of_the_report_rerun_nothing(desk: Desk) {
    desk.run(&experiment("sound, slow", "invocations: 1")).expect(0, &[]);
    let before = desk.read("out/runs.jsonl");
    let edited = experiment(
        "sound, slow",
        "# why\ninvocations: 1\nheap: 256m\nbaseline: slow\nfigures: {kind: pause}",
    );
    desk.run(&edited).expect(0, &["all are done"]);
    assert_eq!((desk.read("out/runs.jsonl"), desk.read("out/experiment.yaml")), (before, edited));
    assert!(desk.read("out/presentation.json").contains("\"slow\""));
}

pub fn nothing_else_mixes_in(desk: Desk) {
    let original = experiment("sound", "invocations: 1");
    desk.run(&original).expect(0, &[]);
    let files =
        || ["runs.jsonl", "manifest.json", "experiment.yaml"].map(|name| desk.read(&format!("out/{name}")));
    let before = files();
    desk.run(&experiment("sound", "heap: 1g"))
        .expect(2, &["another experiment", "`heap_bytes` was 268435456"]);
    desk.run(&experiment("sound, slow", "")).expect(2, &["it had 1 configuration, not 2"]);

    fs::write(desk.path("test.yaml"), experiment("sound", "invocations: 2")).unwrap();
    desk.gclab("run test.yaml --out out --slurm").expect(2, &["begun without --slurm"]);
    // By another process: while this one has a file open to write, its other threads' children keep it busy.
    let copy = r#"cp "$0" other && echo >> other && exec ./other run test.yaml --out out"#;
    let mut shell = Command::new("sh");
    shell.args(["-c", copy]).arg(env::current_exe().unwrap()).current_dir(desk.path("")).env(AS_GCLAB, "1");
    Ended::of(&mut shell).expect(2, &["another build", "`fingerprint`"]);

    let plan = desk.read("out/campaign.json");
    fs::write(desk.path("out/campaign.json"), plan.replace("\"cores\": ", "\"cores\": 10")).unwrap();
    desk.gclab(AGAIN).expect(2, &["another machine", "`cores`"]);
    // The first release wrote no such file.
    fs::remove_file(desk.path("out/campaign.json")).unwrap();
    desk.gclab(AGAIN).expect(2, &["another build"]);
    assert_eq!(files(), before);
}

pub fn a_second_writer_is_refused(desk: Desk) {
    let mut parent = hang(&desk);
    let second = desk.gclab(AGAIN);
    parent.kill().unwrap();
    parent.wait().unwrap();
    second.expect(2, &["another gclab is running"]);
    assert_eq!(desk.column("status"), ["ok"]);
}
