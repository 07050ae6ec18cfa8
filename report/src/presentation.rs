//! The keys of an experiment file that shape its report and no run: editing them reruns nothing.
//!
//! [`Presentation`] deserializes from the forms that an experiment file has. Every scalar may be given as
//! text, as in `{"baseline": {"card_size": "512"}, "logs": "true"}`, and one value stands for a list of one.

use std::collections::{BTreeMap, BTreeSet};
use std::{fmt, fs};

use anyhow::{Context, Result};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use crate::folder::Folder;
use crate::metric::Metric;
use crate::record::Settings;
use crate::setting;
use crate::text::{listed, slug};

const FILE: &str = "presentation.json";
const MAX_FIGURES: usize = 100;

/// What a report shows beside what every report has.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Presentation {
    /// What ratios refer to: on each workload, the first configuration that this selects.
    pub baseline: Selector,
    /// More figures.
    #[serde(deserialize_with = "one_or_more")]
    pub figures: Vec<Figure>,
    /// Whether to write a log in HotSpot's format for each invocation.
    #[serde(deserialize_with = "flag")]
    pub logs: bool,
    /// Whether to write a timeline for each invocation.
    #[serde(deserialize_with = "flag")]
    pub timelines: bool,
}

/// Selects the configurations that have, for each setting named, one of its values. Those are text, as
/// an experiment file has them. A bare name stands for `collector`, which may also be a label.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Selector(pub BTreeMap<String, Vec<String>>);

/// An entry of `figures`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Figure {
    /// What it draws.
    pub kind: Kind,
    /// Names its files; by default `figure-1`, `figure-2` and so on.
    #[serde(default)]
    pub name: Option<String>,
    /// The setting along the horizontal axis of a `line`.
    #[serde(default)]
    pub x: Option<String>,
    /// The metrics of a `line` or `bar`, each with its own panels.
    #[serde(default, deserialize_with = "one_or_more")]
    pub y: Vec<String>,
    /// The settings whose values are compared within a panel.
    #[serde(default, deserialize_with = "one_or_more")]
    pub series: Vec<String>,
    /// The settings whose values each get a panel.
    #[serde(default, deserialize_with = "one_or_more")]
    pub panels: Vec<String>,
    /// The configurations to show; by default all.
    #[serde(default)]
    pub only: Selector,
    /// Whether a `line` or `bar` shows ratios to the baseline.
    #[serde(default, deserialize_with = "flag")]
    pub relative: bool,
    /// The scale of a `line`'s or `bar`'s metric; by default whichever suits the values.
    #[serde(default)]
    pub scale: Option<Scale>,
}

/// The sorts of [`Figure`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// Percentiles of latency, or of service time in a closed loop.
    Latency,
    /// Percentiles of pauses.
    Pause,
    /// Percentiles of stalls.
    Stall,
    /// A histogram of latency or service time.
    Histogram,
    /// A histogram of pauses.
    PauseHistogram,
    /// A histogram of stalls.
    StallHistogram,
    /// Minimum and bounded mutator utilization.
    Utilization,
    /// Time in pauses, by phase.
    Phases,
    /// The heap's occupancy over time.
    Occupancy,
    /// A metric against a setting.
    Line,
    /// A metric for each configuration.
    Bar,
}

/// How an axis is divided.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scale {
    /// Equal steps add the same amount.
    Linear,
    /// Equal steps multiply by the same factor.
    Log,
}

/// Why a presentation does not suit an experiment.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The index of the entry of `figures` that is at fault, or none for `baseline`.
    pub figure: Option<usize>,
    /// The cause.
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.figure {
            Some(index) => write!(formatter, "figure {}: {}", index + 1, self.message),
            None => write!(formatter, "`baseline`: {}", self.message),
        }
    }
}

impl std::error::Error for Problem {}

impl Presentation {
    /// The keys at the top of an experiment file that belong here.
    pub const KEYS: [&str; 4] = ["baseline", "figures", "logs", "timelines"];

    /// Whether it can be applied to these configurations. They need not be calibrated yet: where there is a
    /// `heap_multiple` or a `load_fraction`, that is what names the heap or the rate.
    pub fn check(&self, configurations: &[Settings]) -> Result<(), Problem> {
        self.check_baseline(configurations).map_err(|message| Problem { figure: None, message })?;
        let mut stems = BTreeSet::new();
        for (index, figure) in self.figures.iter().enumerate() {
            let problem = |message| Problem { figure: Some(index), message };
            if index == MAX_FIGURES {
                return Err(problem(format!("the limit is {MAX_FIGURES} figures")));
            }
            figure.check(configurations).map_err(problem)?;
            let stem = figure.stem(index);
            if !stems.insert(stem.to_lowercase()) {
                return Err(problem(format!("an earlier figure's files are also named `{stem}`")));
            }
        }
        Ok(())
    }

    fn check_baseline(&self, configurations: &[Settings]) -> Result<(), String> {
        if self.baseline.0.contains_key("workload") {
            return Err("a ratio compares runs of one workload, so `workload` cannot be chosen".to_owned());
        }
        match self.baseline.0.iter().find(|(_, values)| values.len() > 1) {
            Some((key, _)) => Err(format!("`{key}` takes a single value here, not a list")),
            None => self.baseline.check(configurations),
        }
    }

    /// Replaces the folder's `presentation.json` in one step.
    pub fn save(&self, folder: &Folder) -> Result<()> {
        let path = folder.path().join(FILE);
        let draft = path.with_extension("json.new");
        fs::write(&draft, serde_json::to_string_pretty(self)? + "\n")
            .and_then(|()| fs::rename(&draft, &path))
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Reads what [`save`](Self::save) wrote. A folder without that file has the defaults.
    pub(crate) fn load(folder: &Folder) -> Result<Self> {
        let path = folder.path().join(FILE);
        if !path.exists() {
            return Ok(Self::default());
        }
        let read = || -> Result<Self> { Ok(serde_json::from_str(&fs::read_to_string(&path)?)?) };
        read().with_context(|| format!("cannot read {}", path.display()))
    }
}

impl Figure {
    /// A figure of this kind with every default.
    pub fn new(kind: Kind) -> Self {
        let (y, series, panels, only) = Default::default();
        Self { kind, name: None, x: None, y, series, panels, only, relative: false, scale: None }
    }

    /// The name of its files, less the extension, as entry `index` of `figures`.
    pub(crate) fn stem(&self, index: usize) -> String {
        self.name.as_deref().map_or_else(|| format!("figure-{}", index + 1), slug)
    }

    fn check(&self, configurations: &[Settings]) -> Result<(), String> {
        let (is_line, has_metric) = (self.kind == Kind::Line, matches!(self.kind, Kind::Line | Kind::Bar));
        if is_line && self.x.is_none() {
            return Err("a `line` needs `x`, a setting such as `heap`".to_owned());
        }
        if has_metric && self.y.is_empty() {
            return Err("it needs `y`, a metric such as `pause_total`".to_owned());
        }
        if !is_line && self.x.is_some() {
            return Err("only a `line` takes `x`".to_owned());
        }
        if !has_metric && (!self.y.is_empty() || self.relative || self.scale.is_some()) {
            return Err("only a `line` or `bar` takes `y`, `relative` and `scale`".to_owned());
        }
        for y in &self.y {
            Metric::parse(y)?;
        }
        let mut used = BTreeSet::new();
        for key in self.x.iter().chain(&self.series).chain(&self.panels) {
            setting::require(key, configurations)?;
            if !used.insert(setting::key(key)) {
                return Err(format!("`{key}` can be only one of `x`, `series` and `panels`"));
            }
        }
        self.only.check(configurations)
    }
}

impl Selector {
    /// Whether it selects this configuration.
    pub(crate) fn selects(&self, settings: &Settings) -> bool {
        self.0.iter().all(|(key, values)| values.iter().any(|value| setting::is(settings, key, value)))
    }

    fn check(&self, configurations: &[Settings]) -> Result<(), String> {
        for (key, values) in &self.0 {
            setting::require(key, configurations)?;
            let is_unused = |value: &&String| !configurations.iter().any(|it| setting::is(it, key, value));
            if let Some(value) = values.iter().find(is_unused) {
                let known = configurations.iter().filter_map(|it| Some(setting::get(it, key)?.text));
                return Err(format!("no configuration has `{key}: {value}` (there are: {})", listed(known)));
            }
        }
        if !self.0.is_empty() && !configurations.iter().any(|settings| self.selects(settings)) {
            return Err(format!("no configuration has these values of {} together", listed(self.0.keys())));
        }
        Ok(())
    }
}

impl<'de> Deserialize<'de> for Selector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let fields = match Value::deserialize(deserializer)? {
            Value::Object(fields) => fields,
            name => [("collector".to_owned(), name)].into_iter().collect(),
        };
        let field = |(key, value): (String, Value)| {
            let key = if key == "name" { "collector".to_owned() } else { setting::key(&key) };
            Ok((key, items(value).into_iter().map(scalar).collect::<Result<_, _>>()?))
        };
        fields.into_iter().map(field).collect::<Result<_, _>>().map(Self)
    }
}

fn items(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        item => vec![item],
    }
}

fn scalar<E: Error>(value: Value) -> Result<String, E> {
    match value {
        Value::String(text) => Ok(text),
        Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
        _ => Err(E::custom(format!("expected a plain value, not {value}"))),
    }
}

fn one_or_more<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    let items = items(Value::deserialize(deserializer)?);
    items.into_iter().map(|item| T::deserialize(item).map_err(D::Error::custom)).collect()
}

fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    let text = scalar(Value::deserialize(deserializer)?)?;
    setting::flag(&text).ok_or_else(|| D::Error::custom(format!("expected true or false, not `{text}`")))
}
