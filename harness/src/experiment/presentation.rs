//! The keys that shape the report. The report crate defines them; this finds the line of a mistake.

use gclab_report::presentation::{Figure, Presentation};
use gclab_report::record::Settings;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::error::{Mistake, Result};
use super::scope::Section;
use super::yaml::{Content, Node};

const FIGURES: &str = "figures";

pub fn read(top: &Section) -> Result<Presentation> {
    for (index, node) in figures(top).iter().enumerate() {
        convert::<Figure>(json(node), node.line, &format!("figure {}", index + 1))?;
    }
    let mut fields = serde_json::Map::new();
    for field in Presentation::KEYS.into_iter().filter_map(|key| top.get(key)) {
        let (key, value) = (field.key.to_string(), json(&field.value));
        convert::<Presentation>(json!({ &key: value }), field.line, &format!("`{key}`"))?;
        fields.insert(key, value);
    }
    convert(fields.into(), top.line, "the report's keys")
}

pub fn check(presentation: &Presentation, top: &Section, configurations: &[Settings]) -> Result<()> {
    presentation.check(configurations).map_err(|problem| {
        let line = match problem.figure {
            Some(index) => figures(top)[index].line,
            None => top.peek("baseline").map_or(top.line, |field| field.line),
        };
        Mistake::at(line, problem.to_string())
    })
}

fn figures(top: &Section) -> &[Node] {
    top.peek(FIGURES).and_then(|field| field.items().ok()).unwrap_or_default()
}

fn convert<T: DeserializeOwned>(value: Value, line: usize, what: &str) -> Result<T> {
    serde_json::from_value(value).map_err(|error| Mistake::at(line, format!("{what}: {error}")))
}

fn json(node: &Node) -> Value {
    match &node.content {
        Content::Empty => Value::Null,
        Content::Text(text) => text.trim().into(),
        Content::List(items) => items.iter().map(json).collect(),
        Content::Mapping(fields) => (fields.iter().filter(|field| !field.holds_an_anchor()))
            .map(|field| match (&*field.key, json(&field.value)) {
                (key @ ("kind" | "scale"), Value::String(word)) => (key, word.to_lowercase().into()),
                other => other,
            })
            .collect(),
    }
}
