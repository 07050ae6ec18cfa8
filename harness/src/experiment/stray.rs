//! Explains a key that nothing in the experiment reads.

use gclab_report::presentation::Presentation;
use gclab_runtime::plugin::{About, Role};

use super::common::{ACTIVE, MEASURE, MIN_HEAP_COLLECTOR};
use super::error::{Mistake, Result, unknown};
use super::scope::Section;
use super::sweep::Variant;
use crate::catalog;
use crate::lab::Lab;

/// Refuses a section's first stray key. `collectors` are those that the section speaks for.
pub fn refuse(lab: &dyn Lab, section: &Section, collectors: &[&Variant]) -> Result<()> {
    let Some(field) = section.stray() else { return Ok(()) };
    let key = &*field.key;
    let message = match Role::ALL.into_iter().find(|role| role.key() == key) {
        Some(role) => needless_role(lab, role, collectors),
        None if Presentation::KEYS.contains(&key) => format!("`{key}` belongs at the top of the file"),
        None if key == MIN_HEAP_COLLECTOR => {
            format!("`{key}` belongs at the top of the file, or in an entry of `collectors`")
        }
        None if key == MEASURE => format!("`{key}` belongs in a collector's entry"),
        None if key == ACTIVE.name => format!("`{key}` goes with `{MEASURE}`, which names a barrier"),
        None if key == "label" => "`label` belongs in the entry of a collector or workload".to_owned(),
        None => misplaced(lab, key).unwrap_or_else(|| unknown("key", key, &section.valid_keys())),
    };
    Err(Mistake::at(field.line, message))
}

fn needless_role(lab: &dyn Lab, role: Role, collectors: &[&Variant]) -> String {
    let key = role.key();
    let mut abouts = lab.collectors();
    abouts.retain(|about| collectors.iter().any(|variant| variant.name == about.name));
    let reason = |about: &About| {
        let needy = catalog::modes(lab, about).into_iter().find(|mode| mode.defaults.contains_key(&role));
        match needy.map(|mode| mode.condition) {
            Some(Some(condition)) => {
                format!("`{}` needs a {key} barrier only with `{condition}`", about.name)
            }
            Some(None) => format!("`{}` needs no {key} barrier with these settings", about.name),
            None => format!("`{}` needs no {key} barrier, and would never read what one records", about.name),
        }
    };
    let reasons: Vec<String> = abouts.iter().map(reason).collect();
    if reasons.is_empty() { format!("`{key}` belongs in a collector's entry") } else { reasons.join("; ") }
}

/// Names the plug-ins that do have this setting.
fn misplaced(lab: &dyn Lab, key: &str) -> Option<String> {
    let barriers = lab.barriers().into_iter().map(|(_, about)| about).collect();
    let kinds = [("collector", lab.collectors()), ("barrier", barriers), ("workload", lab.workloads())];
    let owners = kinds.into_iter().filter_map(|(kind, mut abouts)| {
        abouts.retain(|about| about.settings.iter().any(|setting| setting.name == key));
        let names: Vec<&str> = abouts.iter().map(|about| about.name).collect();
        (!names.is_empty()).then(|| format!("{kind} {}", names.join(", ")))
    });
    let owners = owners.collect::<Vec<_>>().join("; ");
    (!owners.is_empty())
        .then(|| format!("nothing chosen here has the setting `{key}`; it belongs to: {owners}"))
}
