//! Numbers and users' text, as tables, figures and file names show them.

/// Nanoseconds as milliseconds, to three significant digits or the whole millisecond.
pub fn milliseconds(ns: f64) -> String {
    if ns == 0.0 {
        return "0".to_owned();
    }
    let ms = ns / 1e6;
    let decimals = (2.0 - ms.log10().floor()).clamp(0.0, 6.0) as usize;
    format!("{ms:.decimals$}")
}

/// A size in the largest binary unit that shows it exactly.
pub fn bytes(bytes: u64) -> String {
    let units = [(40, "TiB"), (30, "GiB"), (20, "MiB"), (10, "KiB")];
    let exact = units.into_iter().find(|&(shift, _)| bytes != 0 && bytes.trailing_zeros() >= shift);
    let (shift, unit) = exact.unwrap_or((0, "B"));
    format!("{}{unit}", bytes >> shift)
}

/// A short part of a file name that is harmless on every system. Different texts may share one.
pub fn slug(text: &str) -> String {
    const MAX_CHARACTERS: usize = 60;
    let words = text.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let characters = if joined.is_ascii() { MAX_CHARACTERS } else { MAX_CHARACTERS / 2 };
    if joined.is_empty() { "unnamed".to_owned() } else { joined.chars().take(characters).collect() }
}

/// Text with line breaks and other control characters turned into spaces.
pub fn one_line(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// A number of things, as in `1 run` or `2 runs`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A number without trailing zeros, or the noise of binary fractions.
pub fn trimmed(number: f64) -> String {
    format!("{number:.10}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// The distinct texts in their order, with commas between.
pub fn listed(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut seen = std::collections::BTreeSet::new();
    let texts = texts.into_iter().map(|text| text.as_ref().to_owned());
    texts.filter(|text| seen.insert(text.clone())).collect::<Vec<_>>().join(", ")
}
