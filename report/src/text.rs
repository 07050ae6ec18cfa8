//! Numbers and users' text, as tables, figures and file names show them.

use std::collections::HashMap;
use std::hash::Hash;

/// Nanoseconds as milliseconds, to three significant digits or the whole millisecond.
pub fn milliseconds(ns: f64) -> String {
    format!("{:.*}", decimals(ns / 1e6).min(6), ns / 1e6)
}

/// A number to three significant digits, or whole if it has more.
pub(crate) fn significant(number: f64) -> String {
    format!("{number:.*}", decimals(number))
}

/// How many decimals give a number three significant digits.
pub(crate) fn decimals(number: f64) -> usize {
    if number == 0.0 { 0 } else { (2.0 - number.abs().log10().floor()).clamp(0.0, 12.0) as usize }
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
pub(crate) fn listed(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let groups = grouped(texts, |text| text.as_ref().to_owned());
    groups.into_iter().map(|(text, _)| text).collect::<Vec<_>>().join(", ")
}

/// The items that share each key, in the order in which the keys first appear.
pub(crate) fn grouped<T, K: Hash + Eq + Clone>(
    items: impl IntoIterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let (mut groups, mut places) = (Vec::<(K, Vec<T>)>::new(), HashMap::new());
    for item in items {
        let place = *places.entry(key(&item)).or_insert_with_key(|key| {
            groups.push((key.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[place].1.push(item);
    }
    groups
}

/// Text for XML or HTML, between tags or quotes. XML has no way to write U+FFFE and U+FFFF.
pub(crate) fn markup(text: &str) -> String {
    let plain = one_line(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    plain.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}

/// Stands in for a character that a font lacks.
pub(crate) fn code_point(character: char) -> String {
    format!("[U+{:04X}]", u32::from(character))
}
