//! The JSON Schema of experiment files, for editors. It has the usual spelling of each key and name.

use std::collections::BTreeMap;

use gclab_report::folder::Host;
use gclab_report::presentation::{self, Scale};
use gclab_runtime::options::{Kind, Setting};
use gclab_runtime::plugin::{About, Role};
use gclab_runtime::stack::ROOTS;
use serde_json::{Value, json};

use super::common::{
    self, ACTIVE, HEAP, INVOCATIONS, MEASURE, MIN_HEAP_COLLECTOR, NO_RIDER, PROFILE, RATE, TIMEOUT, WORKLOADS,
};
use crate::catalog;
use crate::lab::Lab;
use crate::settings::{describe, show};

/// A number that YAML may take for text, such as `1_000` or `1e6`.
const NUMBER: &str = r"[0-9.][0-9_.]*([eE][-+]?[0-9]+)?";

/// The keys of a mapping. One that several plug-ins have may have several meanings.
#[derive(Clone, Default)]
struct Keys(BTreeMap<&'static str, Vec<Value>>);

impl Keys {
    fn with(mut self, key: &'static str, schema: Value) -> Self {
        let meanings = self.0.entry(key).or_default();
        if !meanings.contains(&schema) {
            meanings.push(schema);
        }
        self
    }

    fn with_swept<'a>(self, settings: impl IntoIterator<Item = &'a Setting>) -> Self {
        settings
            .into_iter()
            .fold(self, |keys, it| keys.with(it.name, described(&help(it), one_or_more(value(it)))))
    }

    fn with_settings_of(self, plugins: &[About]) -> Self {
        self.with_swept(plugins.iter().flat_map(|about| about.settings))
    }

    fn mapping(self, required: &[&str]) -> Value {
        let property = |(key, mut meanings): (_, Vec<Value>)| {
            (key, if meanings.len() == 1 { meanings.remove(0) } else { json!({"anyOf": meanings}) })
        };
        json!({
            "type": "object",
            "properties": self.0.into_iter().map(property).collect::<BTreeMap<_, _>>(),
            "required": required,
            "patternProperties": {"^(x-|<<$)": true},
            "additionalProperties": false,
        })
    }
}

/// For the collectors, barriers and workloads of this lab.
pub fn schema(lab: &dyn Lab, host: &Host) -> Value {
    let (collectors, workloads) = (lab.collectors(), lab.workloads());
    let shared = shared_keys(host);
    let reference = |name| json!({"$ref": format!("#/definitions/{name}")});
    let finder = described("finds the minimum of `heap: 3x`", json!({"allOf": [reference("collector")]}));
    let of_collectors = with_barriers(shared.clone(), lab).with(MIN_HEAP_COLLECTOR, finder);
    let top = (of_collectors.clone().with_settings_of(&collectors).with_settings_of(&workloads))
        .with("name", described("names the result folder", caption()))
        .with("collectors", described("each label runs every workload", one_or_more(reference("collector"))))
        .with(WORKLOADS, described("the programs to run", one_or_more(reference("workload"))))
        .with("baseline", described("what ratios refer to", selector()))
        .with("figures", described("beside those that every report has", one_or_more(figure())))
        .with("logs", described("write a log in HotSpot's format for each invocation", flag()))
        .with("timelines", described("write a timeline for each invocation", flag()));
    let mut schema = top.mapping(&["collectors", WORKLOADS]);
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "gclab experiment".into();
    let chosen =
        described("those that it runs; entries with the same `label` run the others", one_or_more(caption()));
    schema["definitions"] = json!({
        "collector": entry(&collectors, &of_collectors.with(WORKLOADS, chosen)),
        "workload": entry(&workloads, &shared),
    });
    schema
}

/// Those that may stand at the top and in both kinds of entry.
fn shared_keys(host: &Host) -> Keys {
    let unswept =
        |keys: Keys, setting: &Setting| keys.with(setting.name, described(&help(setting), value(setting)));
    let timeout = json!({"type": ["string", "number"], "exclusiveMinimum": 0});
    ([INVOCATIONS, PROFILE].iter().fold(Keys::default(), unswept))
        .with_swept(&common::settings(host))
        .with(TIMEOUT, described("how long an invocation's process may live, as in 5min", timeout))
}

fn with_barriers(keys: Keys, lab: &dyn Lab) -> Keys {
    let barriers: Vec<About> = lab.barriers().into_iter().map(|(_, about)| about).collect();
    let riders = json!({"anyOf": [name(&barriers), {"const": NO_RIDER}]});
    let riders =
        described("a barrier that the collector does not need, to measure its cost", one_or_more(riders));
    let keys = keys.with_settings_of(&barriers).with_swept([&ACTIVE, &ROOTS]).with(MEASURE, riders);
    let roles = Role::ALL.into_iter().map(|role| (role.key(), catalog::barriers(lab, role)));
    roles.filter(|(_, barriers)| !barriers.is_empty()).fold(keys, |keys, (role, barriers)| {
        keys.with(role, described(&format!("the {role} barrier"), one_or_more(name(&barriers))))
    })
}

/// A name, or a mapping in which one name admits only its own settings.
fn entry(plugins: &[About], others: &Keys) -> Value {
    let others = (others.clone().with("name", one_or_more(name(plugins))))
        .with("label", described("names it in tables and figures", caption()));
    let own_settings = |about: &About| {
        let own = Keys::default().with_swept(about.settings).mapping(&[])["properties"].take();
        let all = plugins.iter().flat_map(|other| other.settings).map(|setting| setting.name);
        let foreign = all.filter(|key| own.get(key).is_none() && !others.0.contains_key(key));
        let foreign: BTreeMap<_, _> = foreign.map(|key| (key, false)).collect();
        json!({
            "if": {"properties": {"name": {"const": about.name}}},
            "then": {"allOf": [{"properties": own}, {"properties": foreign}]},
        })
    };
    let mut mapping = others.clone().with_settings_of(plugins).mapping(&["name"]);
    mapping["allOf"] = plugins.iter().map(own_settings).collect();
    json!({"if": {"type": "object"}, "then": mapping, "else": name(plugins)})
}

fn name(plugins: &[About]) -> Value {
    let (names, summaries): (Vec<_>, Vec<_>) =
        plugins.iter().map(|about| (about.name, about.summary)).unzip();
    json!({"enum": names, "enumDescriptions": summaries})
}

fn value(setting: &Setting) -> Value {
    let text = |pattern: String| json!({"type": "string", "pattern": format!("^({pattern})$")});
    let whole = |min: u64, max: u64| json!({"type": "integer", "minimum": min, "maximum": max});
    match setting.kind {
        Kind::Flag { .. } => flag(),
        Kind::Count { min, max, .. } => {
            let share = if setting.name == RATE { "( *%)?" } else { "" };
            json!({"anyOf": [whole(min, max), text(format!("{NUMBER}{share}|0x[0-9a-fA-F_]+"))]})
        }
        Kind::Bytes { min, max, .. } => {
            let multiple = if setting.name == HEAP.name { "|[xX]" } else { "" };
            json!({"anyOf": [whole(min, max), text(format!("{NUMBER} *([kKmMgGtT][iI]?[bB]?|[bB]?{multiple})"))]})
        }
        Kind::Time { .. } => json!({"anyOf": [text(format!("({NUMBER} *[a-zA-Zµ]+ *)+")), {"const": 0}]}),
        Kind::Fraction { min, max, .. } => {
            json!({"anyOf": [{"type": "number", "minimum": min, "maximum": max}, text(format!("{NUMBER}( *%)?"))]})
        }
        Kind::Choice(words) => json!({"enum": words}),
        Kind::Line => json!({"type": ["string", "number"]}),
    }
}

fn figure() -> Value {
    use presentation::Kind::*;
    let distributions = [Latency, Pause, Stall, Histogram, PauseHistogram, StallHistogram];
    let kinds = [&distributions[..], &[Utilization, Phases, Occupancy, Line, Bar]].concat();
    let words = || one_or_more(json!({"type": "string"}));
    Keys::default()
        .with("kind", json!({"enum": kinds}))
        .with("name", described("names its files", caption()))
        .with("x", described("the setting along the axis of a line", json!({"type": "string"})))
        .with("y", described("the metrics of a line or bar", words()))
        .with("series", described("the settings that are compared within a panel", words()))
        .with("panels", described("the settings whose values each get a panel", words()))
        .with("only", described("the configurations to show", selector()))
        .with("relative", described("show ratios to the baseline", flag()))
        .with("scale", json!({"enum": [Scale::Linear, Scale::Log]}))
        .mapping(&["kind"])
}

fn selector() -> Value {
    let plain = json!({"type": ["string", "number", "boolean"]});
    json!({"anyOf": [one_or_more(plain.clone()), {"type": "object", "additionalProperties": one_or_more(plain)}]})
}

fn flag() -> Value {
    json!({"enum": [true, false, "yes", "no", "on", "off"]})
}

fn caption() -> Value {
    json!({"type": ["string", "number"], "maxLength": super::value::MAX_CAPTION})
}

fn one_or_more(item: Value) -> Value {
    json!({"if": {"type": "array"}, "then": {"items": item, "minItems": 1}, "else": item})
}

fn help(Setting { help, kind, .. }: &Setting) -> String {
    let default = show(&kind.default_value(), kind);
    let default = if default.is_empty() { default } else { format!("; default {default}") };
    format!("{help} ({}{default})", describe(kind))
}

fn described(description: &str, mut schema: Value) -> Value {
    schema["description"] = description.into();
    schema
}
