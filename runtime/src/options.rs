//! The settings that a collector, barrier or workload declares, and their values.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::plugin::Refusal;

/// One key that an experiment file may give.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// The key, in `snake_case`.
    pub name: &'static str,
    /// One line for `gclab list`.
    pub help: &'static str,
    /// Its type, range and default.
    pub kind: Kind,
}

/// The values that a [`Setting`] takes. Ranges include both ends.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the fields are what they are called")]
pub enum Kind {
    /// True or false.
    Flag { default: bool },
    /// A whole number.
    Count { default: u64, min: u64, max: u64 },
    /// A size in bytes.
    Bytes { default: u64, min: u64, max: u64, power_of_two: bool },
    /// A time in nanoseconds, written with its unit.
    Time { default: u64, min: u64, max: u64 },
    /// A share of a whole, written `0.25` or `25%`.
    Fraction { default: f64, min: f64, max: f64 },
    /// One of some words, of which the first is the default.
    Choice(&'static [&'static str]),
    /// Any one line of text, such as a path. It is empty unless it is given.
    Line,
}

impl Kind {
    /// The value of a setting that is not given.
    pub fn default_value(&self) -> Value {
        match *self {
            Self::Flag { default } => Value::Flag(default),
            Self::Count { default, .. } | Self::Bytes { default, .. } | Self::Time { default, .. } => {
                Value::Number(default)
            }
            Self::Fraction { default, .. } => Value::Fraction(default),
            Self::Choice(words) => words[0].into(),
            Self::Line => "".into(),
        }
    }

    /// Whether a setting of this kind can have `value`.
    pub fn admits(&self, value: &Value) -> bool {
        match (self, value) {
            (Self::Flag { .. }, Value::Flag(_)) => true,
            (&(Self::Count { min, max, .. } | Self::Time { min, max, .. }), Value::Number(number)) => {
                (min..=max).contains(number)
            }
            (&Self::Bytes { min, max, power_of_two, .. }, Value::Number(bytes)) => {
                (min..=max).contains(bytes) && (!power_of_two || bytes.is_power_of_two())
            }
            (&Self::Fraction { min, max, .. }, Value::Fraction(fraction)) => (min..=max).contains(fraction),
            (Self::Choice(words), Value::Word(word)) => words.contains(&word.as_ref()),
            (Self::Line, Value::Word(line)) => !line.contains(char::is_control),
            _ => false,
        }
    }
}

/// The value of a [`Setting`].
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Of a flag.
    Flag(bool),
    /// Of a count, a size or a time.
    Number(u64),
    /// Of a fraction.
    Fraction(f64),
    /// Of a choice.
    Word(Cow<'static, str>),
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Flag(flag)
    }
}

impl From<u64> for Value {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<f64> for Value {
    fn from(fraction: f64) -> Self {
        Self::Fraction(fraction)
    }
}

impl From<&'static str> for Value {
    fn from(word: &'static str) -> Self {
        Self::Word(word.into())
    }
}

/// Values by name. The getters give a setting's default where it has no value, and panic where the
/// value is of another kind, which [`Options::check`] rules out.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options(pub BTreeMap<String, Value>);

impl Options {
    /// These options with one more value.
    #[must_use]
    pub fn with(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.0.insert(name.to_owned(), value.into());
        self
    }

    /// Refuses a value that its setting does not admit.
    pub fn check(&self, settings: &[Setting]) -> Result<(), Refusal> {
        let is_wrong =
            |setting: &&Setting| self.0.get(setting.name).is_some_and(|value| !setting.kind.admits(value));
        settings.iter().find(is_wrong).map_or(Ok(()), |setting| {
            Err(Refusal::new(
                setting.name,
                format!("{:?} is outside {:?}", self.value(setting), setting.kind),
            ))
        })
    }

    /// The value of any setting.
    pub fn value(&self, setting: &Setting) -> Value {
        self.0.get(setting.name).cloned().unwrap_or_else(|| setting.kind.default_value())
    }

    /// The value of a flag.
    pub fn flag(&self, setting: &Setting) -> bool {
        let Value::Flag(flag) = self.value(setting) else { mistyped(setting) };
        flag
    }

    /// The value of a count, a size or a time.
    pub fn number(&self, setting: &Setting) -> u64 {
        let Value::Number(number) = self.value(setting) else { mistyped(setting) };
        number
    }

    /// The value of a fraction.
    pub fn fraction(&self, setting: &Setting) -> f64 {
        let Value::Fraction(fraction) = self.value(setting) else { mistyped(setting) };
        fraction
    }

    /// The value of a choice.
    pub fn word(&self, setting: &Setting) -> Cow<'static, str> {
        let Value::Word(word) = self.value(setting) else { mistyped(setting) };
        word
    }
}

fn mistyped(setting: &Setting) -> ! {
    panic!("the setting `{}` is read as another kind than it has", setting.name)
}
