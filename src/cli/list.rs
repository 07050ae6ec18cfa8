//! `gclab list`. Everything in it comes from the registry.

use std::collections::BTreeSet;

use gclab_harness::catalog::{self, Mode};
use gclab_harness::experiment::common;
use gclab_harness::host;
use gclab_harness::lab::Lab;
use gclab_harness::settings::{describe, show};
use gclab_runtime::options::Setting;
use gclab_runtime::plugin::{About, Role};

pub fn render(lab: &dyn Lab) -> String {
    let mut text = "Collectors\n".to_owned();
    for collector in lab.collectors() {
        text += &plugin(&collector);
        text.extend(catalog::modes(lab, &collector).iter().map(combinations));
    }
    for role in Role::ALL {
        let barriers = catalog::barriers(lab, role);
        if !barriers.is_empty() {
            text += &format!("\nBarriers for `{}`, whose settings go in the collector's entry\n", role.key());
            text.extend(barriers.iter().map(plugin));
        }
    }
    text += "\nWorkloads\n";
    text.extend(lab.workloads().iter().map(plugin));
    text += "\nSettings of every experiment\n";
    text.extend(
        common::settings(&host::describe())
            .iter()
            .chain([&common::INVOCATIONS, &common::PROFILE])
            .map(setting),
    );
    let timeout = format!("{}: {}s", common::TIMEOUT, common::DEFAULT_TIMEOUT.as_secs());
    text += &row(&timeout, "how long an invocation's process may live");
    let finder = format!("{}: {}", common::MIN_HEAP_COLLECTOR, common::DEFAULT_MIN_HEAP_COLLECTOR);
    text += &row(&finder, "under which the minimum of `heap: 3x` is found");
    let rider = format!("{}: {}", common::MEASURE, common::NO_RIDER);
    text += &row(&rider, "a barrier that the collector does not need, to measure its cost");
    text + &setting(&common::ACTIVE)
}

fn plugin(about: &About) -> String {
    format!("  {}: {}\n", about.name, about.summary) + &about.settings.iter().map(setting).collect::<String>()
}

fn setting(Setting { name, help, kind }: &Setting) -> String {
    row(&format!("{name}: {}", show(&kind.default_value(), kind)), &format!("{help} ({})", describe(kind)))
}

fn row(default: &str, help: &str) -> String {
    format!("      {default:26} {help}\n")
}

/// A line per role, with its default and the other barriers that fit.
fn combinations(mode: &Mode) -> String {
    let condition =
        mode.condition.as_ref().map_or(String::new(), |condition| format!("with `{condition}`, "));
    if mode.defaults.is_empty() {
        return format!("      {condition}needs no barrier\n");
    }
    let (mut text, mut pairings) = (String::new(), 1);
    for (role, default) in &mode.defaults {
        let fitting: BTreeSet<&str> = mode.accepted.iter().map(|set| set[role].as_str()).collect();
        pairings *= fitting.len();
        let others: Vec<&str> = fitting.into_iter().filter(|name| name != default).collect();
        let others =
            if others.is_empty() { "no other fits".to_owned() } else { format!("or {}", others.join(", ")) };
        text += &row(&format!("{}: {default}", role.key()), &format!("{condition}{others}"));
    }
    if mode.accepted.len() < pairings {
        let sets = mode.accepted.iter().map(|set| set.values().cloned().collect::<Vec<_>>().join(" + "));
        text += &format!("      {condition}only as {}\n", sets.collect::<Vec<_>>().join(", "));
    }
    text
}
