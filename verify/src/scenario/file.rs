//! Scenarios as YAML.

use std::fmt::{self, Display, Formatter};

use serde::Deserialize;
use serde_yaml::Mapping;

use super::{FIELD_NAMES, Local, Node, Operation, Place, Program, Scenario, Value};

/// The scenarios that come with gclab, by name.
pub const BUNDLED: &[(&str, &str)] = &[("triangle", include_str!("../../scenarios/triangle.yaml"))];

const MAX_OBJECTS: usize = 8;
const MAX_MUTATORS: usize = 3;
const MAX_OPERATIONS: usize = 12;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    objects: Mapping,
    #[serde(default)]
    young: Vec<String>,
    mutators: Vec<MutatorEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MutatorEntry {
    #[serde(default)]
    holds: Vec<String>,
    program: Vec<String>,
    #[serde(default)]
    keeps: Vec<String>,
    #[serde(default)]
    guest: bool,
}

impl Scenario {
    /// The longest file that [`Scenario::parse`] should be given.
    pub const MAX_FILE_BYTES: u64 = 64 << 10;

    /// Reads a scenario file.
    pub fn parse(text: &str) -> Result<Self, String> {
        let file: File =
            serde_yaml::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| error.to_string())?;
        at_most(file.objects.len(), MAX_OBJECTS, "objects")?;
        at_most(file.mutators.len(), MAX_MUTATORS, "mutators")?;
        let names = file.objects.keys().map(|name| identifier(name.as_str().unwrap_or_default()));
        let names = names.collect::<Result<Vec<_>, _>>().map_err(|error| format!("objects: {error}"))?;
        let mut objects = Vec::new();
        for (&name, fields) in names.iter().zip(file.objects.values()) {
            let fields = parse_fields(fields, &names).map_err(|error| format!("object {name}: {error}"))?;
            objects.push(Node { name: Some(name.into()), fields, is_young: false });
        }
        let fields = objects.iter().map(|node| node.fields.len().max(1)).max().ok_or("`objects` is empty")?;
        objects.iter_mut().for_each(|node| node.fields.resize(fields, None));
        for name in &file.young {
            objects[find(name, &names).map_err(|error| format!("young: {error}"))?].is_young = true;
        }
        let program = |(index, entry)| {
            parse_program(entry, &names, fields).map_err(|error| format!("mutator {}: {error}", index + 1))
        };
        Ok(Self {
            objects,
            mutators: file.mutators.iter().enumerate().map(program).collect::<Result<_, _>>()?,
        })
    }
}

fn at_most(count: usize, limit: usize, what: &str) -> Result<(), String> {
    if count <= limit { Ok(()) } else { Err(format!("{count} {what} are more than the limit of {limit}")) }
}

fn identifier(name: &str) -> Result<&str, String> {
    let is_word =
        name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_word && !name.eq_ignore_ascii_case("null") {
        Ok(name)
    } else {
        Err(format!("`{name}` is not a name"))
    }
}

/// The last one of that name, since a local can be assigned again.
fn find(name: &str, names: &[&str]) -> Result<usize, String> {
    names
        .iter()
        .rposition(|&known| known == name)
        .ok_or_else(|| format!("`{name}` is not one of {}", names.join(", ")))
}

fn parse_fields(fields: &serde_yaml::Value, names: &[&str]) -> Result<Vec<Option<usize>>, String> {
    let fields: Option<Vec<Option<String>>> = Deserialize::deserialize(fields)
        .map_err(|_| "its fields are a list of names and nulls, as in [A, null]")?;
    let fields = fields.unwrap_or_default();
    at_most(fields.len(), FIELD_NAMES.len(), "fields")?;
    fields.iter().map(|field| field.as_ref().map(|name| find(name, names)).transpose()).collect()
}

fn parse_program(entry: &MutatorEntry, objects: &[&str], fields: usize) -> Result<Program, String> {
    at_most(entry.program.len(), MAX_OPERATIONS, "operations")?;
    let mut holds = vec![0];
    for name in &entry.holds {
        holds.extend(Some(find(name, objects)?).filter(|object| !holds.contains(object)));
    }
    if entry.guest && (holds.len() > 1 || !entry.keeps.is_empty()) {
        return Err("a guest is not there at the start or the end, so it neither holds nor keeps".into());
    }
    let mut scope = Scope { locals: holds.iter().map(|&object| objects[object]).collect(), fields };
    let operations =
        entry.program.iter().map(|line| scope.statement(line).map_err(|error| format!("`{line}`: {error}")));
    let operations = operations.collect::<Result<_, _>>()?;
    let keeps = entry.keeps.iter().map(|name| find(name, &scope.locals)).collect::<Result<_, _>>()?;
    let names = scope.locals[holds.len()..].iter().map(|&name| name.into()).collect();
    Ok(Program { holds, operations, keeps, is_guest: entry.guest, names })
}

struct Scope<'a> {
    locals: Vec<&'a str>,
    fields: usize,
}

impl<'a> Scope<'a> {
    fn statement(&mut self, line: &'a str) -> Result<Operation, String> {
        let line = line.trim().trim_end_matches(';');
        let (target, expression) =
            line.split_once('=').map_or((None, line), |(left, right)| (Some(left.trim()), right));
        if let Some(place) = target.filter(|target| target.contains('.')) {
            return Ok(Operation::Store(self.place(place)?, self.value(expression.trim())?));
        }
        let operation = self.expression(expression.trim())?;
        match (operation.has_result(), target) {
            (true, Some(name)) => self.locals.push(identifier(name)?),
            (true, None) => return Err("its result needs a name, as in `x = ...`".into()),
            (false, Some(_)) => return Err("it has no result".into()),
            (false, None) => {}
        }
        Ok(operation)
    }

    fn expression(&self, text: &str) -> Result<Operation, String> {
        let (function, arguments) =
            text.strip_suffix(')').and_then(|call| call.split_once('(')).unwrap_or((text, ""));
        let arguments: Vec<_> =
            arguments.split(',').map(str::trim).filter(|argument| !argument.is_empty()).collect();
        Ok(match (function.trim().to_lowercase().as_str(), &arguments[..]) {
            ("swap", [place, value]) => Operation::Swap(self.place(place)?, self.value(value)?),
            ("cas", [place, old, new]) => {
                Operation::CompareAndSwap(self.place(place)?, self.value(old)?, self.value(new)?)
            }
            ("copy", [from, to]) => Operation::Copy(self.local(from)?, self.local(to)?),
            ("new", []) => Operation::New(None),
            ("new", [first]) => Operation::New(self.value(first)?),
            ("share", [local]) => Operation::Share(self.local(local)?),
            ("collect", []) => Operation::Collect,
            (_, []) if function.contains('.') => Operation::Load(self.place(function)?),
            _ => {
                return Err(
                    "expected x = a.f, a.f = x, x = swap(a.f, y), cas(a.f, x, y), copy(a, b), x = new(y), \
                            share(x) or collect"
                        .into(),
                );
            }
        })
    }

    fn local(&self, name: &str) -> Result<Local, String> {
        find(name, &self.locals).map_err(|error| format!("{error}; load it first, or list it under `holds`"))
    }

    fn value(&self, text: &str) -> Result<Value, String> {
        if text.eq_ignore_ascii_case("null") { Ok(None) } else { self.local(text).map(Some) }
    }

    fn place(&self, text: &str) -> Result<Place, String> {
        let (holder, field) =
            text.split_once('.').ok_or_else(|| format!("`{text}` is not a field, as in a.f"))?;
        Ok((self.local(holder.trim())?, find(field.trim(), &FIELD_NAMES[..self.fields])?))
    }
}

/// The text that [`Scenario::parse`] reads.
impl Display for Scenario {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let list = |out: &mut Formatter<'_>, key: &str, items: Vec<String>| {
            if items.is_empty() { Ok(()) } else { writeln!(out, "{key}: [{}]", items.join(", ")) }
        };
        writeln!(out, "objects:")?;
        for (object, node) in self.objects.iter().enumerate() {
            let fields =
                node.fields.iter().map(|field| field.map_or("null".into(), |to| self.object_name(to)));
            list(out, &format!("  {}", self.object_name(object)), fields.collect())?;
        }
        let young = (0..self.objects.len()).filter(|&object| self.objects[object].is_young);
        list(out, "young", young.map(|object| self.object_name(object)).collect())?;
        writeln!(out, "mutators:{}", if self.mutators.is_empty() { " []" } else { "" })?;
        for (mutator, program) in self.mutators.iter().enumerate() {
            writeln!(out, "  - program:{}", if program.operations.is_empty() { " []" } else { "" })?;
            for index in 0..program.operations.len() {
                writeln!(out, "      - {}", self.statement(mutator, index))?;
            }
            list(
                out,
                "    holds",
                program.holds[1..].iter().map(|&object| self.object_name(object)).collect(),
            )?;
            list(
                out,
                "    keeps",
                program.keeps.iter().map(|&local| self.local_name(mutator, local)).collect(),
            )?;
            if program.is_guest {
                writeln!(out, "    guest: true")?;
            }
        }
        Ok(())
    }
}
