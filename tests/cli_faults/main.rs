//! The command over a lab whose collectors misbehave to order. With `AS_GCLAB` set, this program is that
//! command, as a user's crate would be.

mod calibration;
#[path = "../cli_support/mod.rs"]
mod cli_support;
mod lab;
mod resume;
mod stall;

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, hint, thread};

use cli_support::Desk;
use libtest_mimic::{Arguments, Trial};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::json;

const AS_GCLAB: &str = "GCLAB_TEST_AS_GCLAB";

fn main() -> ExitCode {
    if let Some(which) = env::var_os(AS_GCLAB) {
        // A script that runs the tests in the background has SIGINT ignored; a terminal does not.
        // SAFETY: no handler is installed, and no other thread runs yet.
        unsafe { libc::signal(libc::SIGINT, libc::SIG_DFL) };
        // Makes the parent large, which must not show in its children's peak.
        let _ballast = env::args().any(|word| word == "run").then(|| hint::black_box(vec![1_u8; 64 << 20]));
        return if which == stall::LAB { stall::main() } else { gclab::cli::main(&lab::FaultyLab) };
    }
    macro_rules! trials {
        ($($test:path),*) => { vec![$(Trial::test(stringify!($test), || { $test(desk()); Ok(()) })),*] };
    }
    let trials = trials![
        a_record_has_what_was_measured,
        peak_memory_is_the_childs_own,
        a_fault_costs_one_invocation,
        out_of_memory_is_a_result_unless_nothing_else_is,
        a_wrong_checksum_is_blamed_though_it_came_first,
        configurations_are_interleaved,
        results_are_never_overwritten,
        ctrl_c_leaves_no_child,
        a_killed_parent_leaves_no_child_and_a_readable_folder,
        a_profile_and_an_idle_control_are_recorded,
        resume::a_killed_campaign_goes_on_where_it_stopped,
        resume::a_run_that_is_told_to_end_is_no_result,
        resume::a_full_disk_loses_nothing_wherever_it_strikes,
        resume::invocations_can_be_added_and_failures_are_not_repeated,
        resume::the_keys_of_the_report_rerun_nothing,
        resume::nothing_else_mixes_in,
        resume::a_second_writer_is_refused,
        calibration::all_collectors_get_the_same_bytes,
        calibration::a_collector_may_have_a_minimum_of_its_own,
        calibration::all_collectors_get_the_same_load,
        calibration::what_cannot_be_calibrated_is_an_error_and_can_be_corrected,
        stall::a_stall_shows_in_the_tail_with_the_right_weight
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn desk() -> Desk {
    Desk::new(|| {
        let mut command = Command::new(env::current_exe().unwrap());
        command.env(AS_GCLAB, "1");
        command
    })
}

fn experiment(collectors: &str, rest: &str) -> String {
    format!("collectors: [{collectors}]\nworkloads: idle\n{rest}")
}

fn a_record_has_what_was_measured(desk: Desk) {
    let ended = desk.run(&experiment("sound", "invocations: 1\nseed: 255"));
    ended.expect(0, &["promotion_failures 1 per run", "service", "closed loop"]);
    assert!(!ended.text.contains("latency") && !ended.text.contains("young_collections"));
    let expected = json!({
        "format": 1, "status": "ok", "checksum": "00000000000000ff", "heap_bytes": 256 << 20, "threads": 2,
        "wall_ns": 40_000_000, "cpu_ns": 50_000_000, "operations": 1000, "allocated_objects": 5,
        "latency_p50_ns": 500, "latency_p99_ns": 990, "latency_p999_ns": 999, "latency_max_ns": 1000,
        "pause_count": 3, "pause_total_ns": 12_000_000, "pause_max_ns": 7_000_000,
        "stall_count": 1, "stall_total_ns": 4_000_000,
        "phases": {"mark": {"count": 1, "total_ns": 6_000_000, "max_ns": 6_000_000}},
    });
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&desk.column(field)[0], value, "{field}");
    }
    assert_eq!(desk.column("pauses")[0]["young"]["total_ns"], 5_000_000);
    assert_eq!(desk.read("out/invocations/001-01.events.jsonl").lines().count(), 5);
    assert_eq!(desk.read("out/invocations/001-01.log"), "a plug-in may print\n");
}

fn peak_memory_is_the_childs_own(desk: Desk) {
    desk.run(&experiment("greedy, sound", "invocations: 1")).expect(0, &[]);
    if cfg!(target_os = "linux") {
        let peaks: Vec<u64> =
            desk.column("peak_rss_bytes").iter().map(|peak| peak.as_u64().unwrap()).collect();
        assert!(peaks[0] > 100 << 20 && peaks[1] < 50 << 20, "{peaks:?}");
    }
}

fn a_fault_costs_one_invocation(desk: Desk) {
    let collectors = "failing, aborting, quitting, {name: hanging, timeout: 0.3s}, sound";
    let phrases = ["slot 3 dangles", "SIGKILL", "last words", "hanging: 1 timeout", "quitting: 1 crashed"];
    desk.run(&experiment(collectors, "invocations: 1")).expect(1, &phrases);
    assert_eq!(desk.column("status"), ["crashed", "crashed", "crashed", "timeout", "ok"]);
    assert!(desk.column("wall_ns")[0].is_null());
    assert!(desk.read("out/figures/01-idle.pause.svg").contains("hanging (1 timeout)"));
}

fn out_of_memory_is_a_result_unless_nothing_else_is(desk: Desk) {
    desk.run(&experiment("starved, sound", "")).expect(0, &["starved: 3 out-of-memory"]);
    self::desk().run(&experiment("starved", "")).expect(1, &["starved: 3 out-of-memory"]);
}

fn a_wrong_checksum_is_blamed_though_it_came_first(desk: Desk) {
    desk.run(&experiment("wrong, sound, greedy", "invocations: 1")).expect(1, &["wrong: 1 wrong-checksum"]);
    assert_eq!(desk.column("status"), ["wrong-checksum", "ok", "ok"]);
}

fn configurations_are_interleaved(desk: Desk) {
    desk.run(&experiment("sound", "seed: [1, 2, 3]\ninvocations: 2")).expect(0, &[]);
    assert_eq!(desk.column("seed"), [1, 2, 3, 2, 3, 1]);
    assert_eq!(desk.column("invocation"), [1, 1, 1, 2, 2, 2]);
}

fn results_are_never_overwritten(desk: Desk) {
    fs::create_dir(desk.path("out")).unwrap();
    fs::write(desk.path("out/thesis.tex"), "").unwrap();
    desk.run(&experiment("sound", "name: ../../up\ninvocations: 1")).expect(2, &["never overwritten"]);
    assert_eq!(fs::read_dir(desk.path("out")).unwrap().count(), 1);
    desk.gclab("run test.yaml").expect(0, &["results/local/up\n"]);
    desk.run(&experiment("sound", "name: ../../up\ninvocations: 1\nseed: 2")).expect(2, &[]);
    desk.gclab("run test.yaml").expect(0, &["`seed` was 1 and is now 2", "results/local/up-2\n"]);
    desk.gclab("run test.yaml").expect(0, &["all are done", "results/local/up-2\n"]);
}

fn a_profile_and_an_idle_control_are_recorded(desk: Desk) {
    desk.run(&experiment("sound, greedy", "profile: true\ninvocations: 1")).expect(0, &["and 2 profiles"]);
    desk.gclab("run test.yaml --out out").expect(0, &["all are done"]);
    assert_eq!(desk.column("profile"), [false, false]);
    assert_eq!(desk.column_of("profiles", "figures"), vec![json!({"loads": 1.5}); 2]);
    assert!(desk.column_of("noise", "watched_ns")[0].as_u64() >= Some(100_000_000));
}

fn ctrl_c_leaves_no_child(desk: Desk) {
    interrupt(&desk, |parent| kill_process_group(parent, Signal::INT).unwrap());
}

fn a_killed_parent_leaves_no_child_and_a_readable_folder(desk: Desk) {
    interrupt(&desk, |parent| kill_process(parent, Signal::KILL).unwrap());
    desk.gclab("report out").expect(0, &["sound: 2 not run", "hanging: 3 not run"]);
}

/// Signals a campaign whose child hangs, and sees that child release its lock.
fn interrupt(desk: &Desk, signal: fn(Pid)) {
    let mut parent = hang(desk);
    let lock = fs::File::open(desk.path("alive")).unwrap();
    assert!(lock.try_lock().is_err());
    signal(Pid::from_child(&parent));
    eventually("the child ends", || lock.try_lock().is_ok());
    parent.wait().unwrap();
    assert_eq!(desk.column("status"), ["ok"]);
}

/// Starts a campaign, and returns when its second run hangs.
fn hang(desk: &Desk) -> Child {
    fs::write(desk.path("test.yaml"), experiment("sound, hanging", "")).unwrap();
    let parent =
        desk.command("run test.yaml --out out").process_group(0).stderr(Stdio::null()).spawn().unwrap();
    eventually("the child starts", || fs::read(desk.path("started")).is_ok_and(|id| !id.is_empty()));
    parent
}

fn eventually(what: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}
