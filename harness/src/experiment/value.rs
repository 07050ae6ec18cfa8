//! Values as people write them.

use std::time::Duration;

use gclab_runtime::options::{Kind, Setting, Value};
use gclab_runtime::plugin::About;

use super::common::{HEAP, HEAP_MULTIPLES, LOAD_FRACTIONS, RATE};
use super::error::{Mistake, Result, quote, unknown};
use super::yaml::Node;
use crate::settings::{describe, show};

/// The characters of a name or label.
pub const MAX_CAPTION: usize = 100;

/// The value of a setting, within its range.
pub fn read(node: &Node, setting: &Setting) -> Result<Value> {
    let (key, text) = (setting.name, node.text(setting.name)?);
    let lowercase = text.to_lowercase();
    if let Some(factor) = relative(node, setting, &lowercase) {
        return factor.map(Value::Fraction);
    }
    let value = match setting.kind {
        Kind::Flag { .. } => flag(&lowercase).map(Value::Flag),
        Kind::Count { .. } => count(&lowercase).map(Value::Number),
        Kind::Bytes { .. } => size(text).map(Value::Number),
        Kind::Time { .. } => nanoseconds(&lowercase).map(Value::Number),
        Kind::Fraction { .. } => fraction(text).map(Value::Fraction),
        Kind::Choice(words) => Some(words[position(node, key, &format!("`{key}` value"), words)?].into()),
        Kind::Line => Some(Value::Word(text.to_owned().into())),
    };
    value.filter(|value| setting.kind.admits(value)).ok_or_else(|| {
        let (expected, hint) = (describe(&setting.kind), hint(key, &lowercase));
        Mistake::at(node.line, format!("`{key}` must be {expected}, not {}{hint}", quote(text)))
    })
}

/// The factor of a value that calibration settles, as in `heap: 3x` and `rate: 50%`.
fn relative(node: &Node, setting: &Setting, text: &str) -> Option<Result<f64>> {
    let (factor, range) = match (setting.name, &setting.kind) {
        (key, Kind::Bytes { .. }) if key == HEAP.name => {
            (text.strip_suffix(['x', '×'])?.trim_end().parse().ok(), HEAP_MULTIPLES)
        }
        (RATE, Kind::Count { .. }) if text.ends_with('%') => (fraction(text), LOAD_FRACTIONS),
        _ => return None,
    };
    Some(factor.filter(|factor| range.contains(factor)).ok_or_else(|| {
        let [from, to] = [range.start(), range.end()].map(|&bound| show(&bound.into(), &setting.kind));
        Mistake::at(node.line, format!("`{}` must be from {from} to {to}, not {}", setting.name, quote(text)))
    }))
}

/// The plug-in that `node` names.
pub fn plugin(node: &Node, key: &str, what: &str, known: &[About]) -> Result<About> {
    let names: Vec<&str> = known.iter().map(|about| about.name).collect();
    Ok(known[position(node, key, what, &names)?])
}

/// A time with units, or a number of seconds.
pub fn duration(node: &Node, key: &str) -> Result<Duration> {
    // In lower case, since humantime reads `5M` as months.
    let text = node.text(key)?.to_lowercase();
    let seconds =
        text.replace('_', "").parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = seconds.or_else(|| humantime::parse_duration(&text).ok()).filter(|time| !time.is_zero());
    duration.ok_or_else(|| {
        Mistake::at(node.line, format!("`{key}` must be a time such as 90s or 5min, not {}", quote(&text)))
    })
}

/// A name or label.
pub fn caption(node: &Node, key: &str) -> Result<String> {
    let text = node.text(key)?;
    if text.chars().count() > MAX_CAPTION || text.contains(char::is_control) {
        let message = format!("`{key}` must be one line of at most {MAX_CAPTION} characters");
        return Err(Mistake::at(node.line, message));
    }
    Ok(text.to_owned())
}

/// A name in the spelling by which it is compared.
pub fn plain(name: &str) -> String {
    name.to_lowercase().replace('_', "-")
}

fn position(node: &Node, key: &str, what: &str, names: &[&str]) -> Result<usize> {
    let text = node.text(key)?;
    let wanted = plain(text);
    let found = names.iter().position(|name| plain(name) == wanted);
    found.ok_or_else(|| Mistake::at(node.line, unknown(what, text, names)))
}

fn hint(key: &str, text: &str) -> &'static str {
    match key {
        "heap" if count(text).is_some() => {
            "; give a unit, as in 256MiB, or a multiple of the minimum, as in 3x"
        }
        RATE if text.starts_with("0.") => "; write a share of the sustained rate as in 50%",
        _ if has_leading_zero(text) || text.contains(',') => {
            "; write a number as in 1_000_000 or 0.5, and a sweep as in [1, 2]"
        }
        _ => "",
    }
}

fn flag(text: &str) -> Option<bool> {
    match text {
        "true" | "yes" | "on" => Some(true),
        "false" | "no" | "off" => Some(false),
        _ => None,
    }
}

/// `010` is eight or ten, by the version of YAML, and `[1,000]` is a list of two numbers.
fn has_leading_zero(text: &str) -> bool {
    matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..])
}

fn count(text: &str) -> Option<u64> {
    const EXACT_IN_A_FLOAT: f64 = (1_u64 << 53) as f64;
    let digits = text.replace('_', "");
    // `100.000` is a hundred thousand in much of the world.
    let grouped = digits.rsplit_once('.').is_some_and(|(_, decimals)| decimals == "000");
    if has_leading_zero(&digits) || grouped {
        return None;
    }
    if let Some(hexadecimal) = digits.strip_prefix("0x") {
        return u64::from_str_radix(hexadecimal, 16).ok();
    }
    let whole = |float: &f64| float.fract() == 0.0 && (0.0..EXACT_IN_A_FLOAT).contains(float);
    digits.parse().ok().or_else(|| digits.parse().ok().filter(whole).map(|float: f64| float as u64))
}

fn size(text: &str) -> Option<u64> {
    // The parser skips spaces, and would read a list that lacks its comma, `1 2g`, as 12 GiB.
    let one_number = text.split_whitespace().skip(1).all(|word| word.starts_with(char::is_alphabetic));
    let size = parse_size::Config::new().with_binary().parse_size(text).ok();
    size.filter(|_| one_number && !has_leading_zero(text))
}

fn nanoseconds(text: &str) -> Option<u64> {
    humantime::parse_duration(text).ok()?.as_nanos().try_into().ok()
}

fn fraction(text: &str) -> Option<f64> {
    match text.strip_suffix('%') {
        // Dividing by 100 would round twice, and `0.7%` would differ from `0.007`.
        Some(percent) => format!("{}e-2", percent.trim_end()).parse().ok(),
        None => text.parse().ok(),
    }
}
