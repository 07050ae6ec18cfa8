//! Random programs without end: more threads than in the conformance suite, held up at random.

use anyhow::{Result, ensure};
use gclab_harness::lab::Lab;
use gclab_runtime::memory::with_jitter;
use gclab_workloads::{RandomProgram, Workload};

use super::{Subject, Table, random, subject};

/// The subjects that have all of these collectors and barriers.
pub fn subjects(lab: &dyn Lab, names: &[String]) -> Result<Vec<Subject>> {
    let name = RandomProgram::ABOUT.name;
    ensure!(
        lab.workloads().iter().any(|about| about.name == name),
        "the workload `{name}` is not registered"
    );
    let mut subjects = subject::all(lab);
    for name in names {
        let is_known = subjects.iter().any(|subject| subject.has(&name.to_lowercase()));
        ensure!(is_known, "there is no collector or barrier `{name}`; `gclab list` names all");
    }
    subjects.retain(|subject| names.iter().all(|name| subject.has(&name.to_lowercase())));
    ensure!(!subjects.is_empty(), "{} do not run together", names.join(" and "));
    subjects.retain(Subject::collects);
    ensure!(!subjects.is_empty(), "that collector never collects");
    Ok(subjects)
}

/// Runs every subject with one seed after another, until `goes_on` says no or a run fails.
pub fn run(
    lab: &dyn Lab,
    subjects: &[Subject],
    first_seed: u64,
    goes_on: impl Fn(u64, &Table) -> bool,
) -> Table {
    with_jitter(|| {
        let (mut table, mut seed) = (Table::default(), first_seed);
        while table.failures().is_empty() && goes_on(seed, &table) {
            table.merge(random::run_all(lab, subjects, seed..seed + 1, 1..=16));
            seed += 1;
        }
        table
    })
}
