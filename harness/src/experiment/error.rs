//! What is wrong with an experiment file.

use std::fmt;
use std::path::Path;

use gclab_report::text::one_line;

/// A mistake, and where it is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    /// From 1.
    pub line: usize,
    /// The cause and, where there is one, the remedy.
    pub message: String,
}

pub(super) type Result<T> = std::result::Result<T, Mistake>;

impl Mistake {
    /// As an error that names its file.
    pub fn in_file(&self, path: &Path) -> anyhow::Error {
        anyhow::anyhow!("{}:{}: {}", path.display(), self.line, self.message)
    }

    pub(super) fn at(line: usize, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "line {}: {}", self.line, self.message)
    }
}

impl std::error::Error for Mistake {}

/// Says that `word` is none of the valid names, and which it most resembles.
pub fn unknown(what: &str, word: &str, valid: &[&str]) -> String {
    let (shown, lowercase) = (quote(word), shorten(word).to_lowercase());
    let likeness = |name: &str| {
        strsim::normalized_damerau_levenshtein(name, &lowercase) + strsim::jaro_winkler(name, &lowercase)
    };
    match valid.iter().max_by(|one, other| likeness(one).total_cmp(&likeness(other))) {
        Some(nearest) => {
            format!("unknown {what} {shown}; did you mean `{nearest}`? (one of: {})", valid.join(", "))
        }
        None => format!("unknown {what} {shown}; there are none"),
    }
}

/// A user's text inside a message.
pub(super) fn quote(text: &str) -> String {
    format!("`{}`", shorten(text))
}

fn shorten(text: &str) -> String {
    one_line(&text.chars().take(80).collect::<String>())
}
