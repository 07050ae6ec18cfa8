//! `gclab verify`, as users call it.

#[expect(dead_code, reason = "no experiment is run here")]
mod cli_support;

use std::process::Command;

use cli_support::Desk;
use serde_json::Value;

fn desk() -> Desk {
    Desk::new(|| Command::new(env!("CARGO_BIN_EXE_gclab")))
}

#[test]
fn the_default_tier_gives_every_expected_verdict() {
    let ended = desk().gclab("verify --json");
    ended.expect(0, &[]);
    let checks: Vec<Value> = ended.text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    for check in &checks {
        assert_eq!(check["verdict"], check["expected"], "{check}");
        assert!(check["scenarios"].as_u64() > Some(0) && check["executions"].as_u64() > Some(0), "{check}");
    }
    let verdict =
        |name: &str| checks.iter().find(|check| check["name"] == name).map(|check| &check["verdict"]);
    let lab = gclab::builtin();
    for (_, barrier) in gclab::harness::lab::Lab::barriers(&lab) {
        assert_eq!(verdict(barrier.name).unwrap(), "safe");
    }
    assert_eq!(verdict("no-barrier").unwrap(), "refuted");
}

#[test]
fn a_counterexample_is_told_saved_drawn_and_replayed() {
    let desk = desk();
    let story = ["steele-unfenced: refuted", "root.f = x", "(buffered)", "STALE", "steele.rs:", "A is lost"];
    desk.gclab("verify steele-unfenced --save out --svg out").expect(1, &story);
    assert!(desk.read("out/steele-unfenced.svg").contains(">lost<"));
    desk.gclab("verify no-barrier --scenario out/steele-unfenced.yaml").expect(1, &["refuted"]);
    desk.gclab("verify steele satb --scenario out/steele-unfenced.yaml")
        .expect(0, &["steele: safe", "satb: safe"]);
}

#[test]
fn the_triangle_needs_a_barrier() {
    desk().gclab("verify no-barrier --scenario triangle").expect(1, &["C is lost"]);
    desk().gclab("verify dijkstra --scenario triangle").expect(0, &["dijkstra: safe"]);
}

#[test]
fn a_spent_budget_or_an_idle_barrier_is_inconclusive() {
    let budget = "verify satb --operations 3 --max-scenarios 20 --max-executions 2";
    desk().gclab(budget).expect(1, &["satb: inconclusive", "budget", "sampled from"]);
    desk().gclab("verify satb --operations 0").expect(1, &["satb: inconclusive", "never happened"]);
}

#[test]
fn smaller_bounds_need_no_path_that_is_not_the_barriers() {
    desk()
        .gclab("verify satb --objects 2 --fields 2 --operations 2 --max-scenarios 200")
        .expect(0, &["satb: safe"]);
}

#[test]
fn weakening_finds_the_fences_of_a_safe_region() {
    let phrases = ["NEEDED: SeqCst Fence (runtime/src/safepoint.rs", "NEEDED: Acquire Load"];
    desk().gclab("verify safe-region --weaken").expect(0, &phrases);
}

#[test]
fn bad_input_is_refused_with_its_cause() {
    let desk = desk();
    desk.gclab("verify stelee").expect(2, &["`steele`"]);
    desk.gclab("verify satb --scenario missing.yaml").expect(2, &["missing.yaml"]);
    std::fs::write(desk.path("bad.yaml"), "objects: {A: [null]}\nmutators: [{program: [A.f = y]}]").unwrap();
    desk.gclab("verify satb --scenario bad.yaml").expect(2, &["bad.yaml", "`A.f = y`", "load it first"]);
}
