//! Labels, which gain the values that tell their configurations apart.

use std::collections::{BTreeMap, BTreeSet};

/// A label as it is given, and each choice that might have to be added to it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Draft {
    pub base: String,
    pub facts: Vec<(&'static str, String)>,
    /// Only drafts that agree in this, and in their base, need to be told apart.
    pub group: Option<usize>,
}

/// Each base, followed by its facts that differ among the drafts of that base and group.
pub fn finish(drafts: &[&Draft]) -> Vec<String> {
    let mut values = BTreeMap::<_, BTreeSet<&str>>::new();
    for draft in drafts {
        for (key, words) in &draft.facts {
            values.entry((&draft.base, draft.group, key)).or_default().insert(words);
        }
    }
    let label = |draft: &&Draft| {
        let telling =
            draft.facts.iter().filter(|(key, _)| values[&(&draft.base, draft.group, key)].len() > 1);
        let words = telling.map(|(_, words)| words).filter(|words| !words.is_empty());
        words.fold(draft.base.clone(), |label, words| format!("{label} {words}"))
    };
    drafts.iter().map(label).collect()
}
