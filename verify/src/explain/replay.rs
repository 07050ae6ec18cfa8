//! Follows an engine's steps, keeping the heap that they make, and puts into words those that matter.

use std::collections::{BTreeMap, HashMap};

use gclab_runtime::address::{GRANULE, Object, Position};
use gclab_runtime::header::Header;
use gclab_runtime::memory::Ordering::SeqCst;
use gclab_runtime::side::Color;

use super::Note;
use crate::engine::{Kind, Place, Step};
use crate::scenario::{FIELD_NAMES, Scenario};

/// Header and length come before the fields, and each word has this many bytes.
const WORD: usize = 4;
const FIRST_FIELD: usize = 2 * WORD;
const COLOR_SHIFT: usize = 8 * WORD - 2;

/// One step, in words.
pub struct Line {
    pub actor: String,
    pub text: String,
    pub source: String,
    /// The heap after it.
    pub heap: Vec<Drawn>,
    pub step: Step,
}

impl Line {
    /// The text, with what is weak about the access.
    pub fn remarked(&self) -> String {
        let remark = match (self.step.stale, self.step.buffered) {
            (true, _) => "  <- STALE",
            (_, true) => "  (buffered)",
            _ => "",
        };
        format!("{}{remark}", self.text)
    }
}

/// An object at one moment.
#[derive(Clone, PartialEq)]
pub struct Drawn {
    pub name: String,
    pub color: Color,
    pub fields: Vec<Option<String>>,
}

pub struct Replay<'a> {
    scenario: Option<&'a Scenario>,
    has_started: bool,
    is_telling: bool,
    /// By offset in the heap.
    names: BTreeMap<usize, String>,
    /// What other threads can see of each mapping.
    memory: HashMap<(&'static str, usize), u64>,
}

impl<'a> Replay<'a> {
    pub fn new(scenario: Option<&'a Scenario>) -> Self {
        Self {
            scenario,
            has_started: false,
            is_telling: true,
            names: BTreeMap::new(),
            memory: HashMap::new(),
        }
    }

    pub fn follow(&mut self, step: &Step) -> Option<Line> {
        let text = self.describe(step);
        if let (Place::Mapped { name, offset }, Some(value), false) =
            (step.place, step.written, step.buffered)
        {
            self.memory.insert((name, offset), value);
        }
        let text = text.filter(|_| self.has_started && (self.is_telling || step.kind == Kind::Note))?;
        let actor = match self.scenario {
            Some(_) if step.thread == 0 => "collector".into(),
            Some(scenario) if step.thread <= scenario.mutators.len() => format!("mutator {}", step.thread),
            Some(_) => "gc worker".into(),
            None => format!("thread {}", step.thread),
        };
        let source = if step.kind == Kind::Note { String::new() } else { source(step) };
        Some(Line { actor, text, source, heap: self.heap(), step: step.clone() })
    }

    fn describe(&mut self, step: &Step) -> Option<String> {
        let is_in = |files: &[&str]| files.iter().any(|file| step.location.file().ends_with(file));
        let is_plumbing = self.scenario.is_some() && is_in(&["safepoint.rs", "crew.rs", "controller.rs"]);
        let text = match (step.kind, step.place) {
            (Kind::Note, _) => return self.note(Note::parse(step.note.as_ref()?)?),
            _ if is_plumbing || is_in(&["check.rs", "arena.rs"]) => None,
            (Kind::Fence, Place::Nowhere) => (step.order == Some(SeqCst)).then(|| "StoreLoad fence".into()),
            (Kind::Lock, _) if is_in(&["remembered_sets.rs"]) => Some("locks the remembered set".into()),
            (Kind::Lock, _)
                if is_in(&["grey_log.rs", "log.rs"]) || step.location.file().contains("barriers") =>
            {
                Some(
                    if step.thread == 0 {
                        "takes the buffers that were handed over"
                    } else {
                        "hands over its buffer"
                    }
                    .into(),
                )
            }
            (_, Place::Mapped { name: "heap", offset }) => self.heap_access(step, offset),
            (_, Place::Mapped { name: "marks", offset }) => self.marks_access(step, offset),
            (_, Place::Mapped { name: "forwarding", offset }) => self.forwarding_access(step, offset),
            (_, Place::Mapped { name: "destinations", .. }) => {
                // Objects are about to slide, and leave no trace of where to.
                (!std::mem::take(&mut self.names).is_empty()).then(|| "compacts the heap".into())
            }
            (
                _,
                Place::Mapped {
                    name:
                        "object starts"
                        | "region kinds"
                        | "region continuations"
                        | "condemned regions"
                        | "tops at mark start"
                        | "regions with kept objects"
                        | "region readers"
                        | "set counts",
                    ..
                },
            ) => None,
            (_, Place::Mapped { name, offset }) => {
                let is_news =
                    step.written.is_some() || step.read != Some(0) || step.stale || step.thread != 0;
                is_news.then(|| {
                    access(step, &format!("{name}[{}]", offset / step.bytes.max(1)), |value| {
                        value.to_string()
                    })
                })
            }
            (_, Place::Anonymous(number)) if self.scenario.is_none() => {
                Some(access(step, &format!("word {number}"), |value| value.to_string()))
            }
            (Kind::Wait, _) if self.scenario.is_none() => Some("waits".into()),
            (Kind::Signal, _) if self.scenario.is_none() => Some("wakes the waiters".into()),
            _ => None,
        };
        text.map(|text| format!("  {text}"))
    }

    fn note(&mut self, note: Note) -> Option<String> {
        match note {
            Note::Start => {
                self.has_started = true;
                self.scenario.map(|_| "the heap is ready".into())
            }
            Note::Object(offset, name) => {
                let text = format!("  {name} is born {}", color_name(self.color(offset)));
                self.names.insert(offset, name);
                Some(text)
            }
            Note::Telling(is_telling) => {
                self.is_telling = is_telling;
                None
            }
            Note::Phase(text) if text == "select" => {
                // The regions of the last relocation may have been reused.
                self.names.retain(|_, name| !name.starts_with("old "));
                Some(text)
            }
            Note::Statement(text) | Note::Phase(text) => Some(text),
        }
    }

    fn name(&self, offset: usize) -> String {
        self.names.get(&offset).cloned().unwrap_or_else(|| format!("{offset:#x}"))
    }

    fn reference(&self, bits: u64) -> Option<String> {
        let color =
            ["", " (marked even)", " (marked odd)", " (no color)"][(bits >> COLOR_SHIFT) as usize % 4];
        Object::decode(bits % (1 << COLOR_SHIFT)).map(|object| self.name(object.offset()) + color)
    }

    fn heap_access(&mut self, step: &Step, offset: usize) -> Option<String> {
        let (&start, name) = self.names.range(..=offset).next_back()?;
        if offset == start {
            let copy = Header::from_bits(step.written?).forwardee()?.offset();
            let name = name.trim_start_matches("old ").to_owned();
            let copies = self.names.values().filter(|&other| *other == name).count()
                - usize::from(self.names[&start] == name);
            if self.names.get(&copy).is_some_and(|other| other.starts_with(&name)) {
                return None;
            }
            self.names.insert(start, format!("old {name}"));
            self.names.insert(copy, format!("{name}{}", "'".repeat(copies)));
            return Some(format!("forwards {name} to its copy {}", self.names[&copy]));
        }
        let field = (offset - start).checked_sub(FIRST_FIELD)? / WORD;
        let place = format!("{name}.{}", FIELD_NAMES[..self.scenario?.fields()].get(field)?);
        Some(access(step, &place, |bits| self.reference(bits).unwrap_or("null".into())))
    }

    /// Entries come in pairs too: where the marked objects of a block went, then its live granules.
    fn forwarding_access(&mut self, step: &Step, offset: usize) -> Option<String> {
        let block = offset / 16;
        let first = step.written.filter(|_| step.kind == Kind::CompareExchange)? as usize;
        let live = *self.memory.get(&("marks", block * 16 + 8))?;
        let in_block = self.names.range(block * 64 * GRANULE..(block + 1) * 64 * GRANULE);
        let moved: Vec<_> = in_block
            .filter(|(start, name)| self.color(**start) == Color::Black && !name.starts_with("old "))
            .map(|(&start, name)| (start, name.clone()))
            .collect();
        for (start, name) in &moved {
            self.names.insert(*start, format!("old {name}"));
            let below = (live & !(u64::MAX << (start / GRANULE % 64))).count_ones() as usize;
            self.names.insert((first + below) * GRANULE, name.clone());
        }
        Some(format!("forwards {}", moved.into_iter().map(|(_, name)| name).collect::<Vec<_>>().join(", ")))
    }

    /// Mark words come in pairs: the objects that are reached, then the granules that are black.
    fn marks_access(&self, step: &Step, offset: usize) -> Option<String> {
        let (pair, is_black) = (offset / 16, !offset.is_multiple_of(16));
        let objects = |bits: u64| {
            let is_in = |(start, _): &(&usize, _)| {
                *start / GRANULE / 64 == pair && bits >> (*start / GRANULE % 64) & 1 == 1
            };
            self.names.iter().filter(is_in).map(|(_, name)| name.as_str()).collect::<Vec<_>>().join(", ")
        };
        let Some(written) = step.written else {
            // Only a barrier's reads tell anything.
            let (seen, color) = (objects(step.read?), if is_black { "black" } else { "grey or black" });
            let seen = if seen.is_empty() { "none".into() } else { seen };
            let file = step.location.file();
            return (!file.contains("collectors") && !file.ends_with("bitmap.rs"))
                .then(|| format!("reads which are {color}: {seen}"));
        };
        let before = self.memory.get(&("marks", offset)).copied().unwrap_or(0);
        let changed =
            Some(objects(written & !before)).filter(|changed| !changed.is_empty() && !step.buffered)?;
        Some(format!("makes {changed} {}", if is_black { "black" } else { "grey" }))
    }

    fn color(&self, offset: usize) -> Color {
        let granule = offset / GRANULE;
        let is_set = |lane| {
            self.memory
                .get(&("marks", granule / 64 * 16 + lane))
                .is_some_and(|bits| bits >> (granule % 64) & 1 == 1)
        };
        match (is_set(0), is_set(8)) {
            (_, true) => Color::Black,
            (true, _) => Color::Grey,
            _ => Color::White,
        }
    }

    fn heap(&self) -> Vec<Drawn> {
        let fields = self.scenario.map_or(0, Scenario::fields);
        let draw = |(&start, name): (&usize, &String)| {
            let field = |index| {
                self.memory
                    .get(&("heap", start + FIRST_FIELD + index * WORD))
                    .and_then(|&bits| self.reference(bits % (1 << COLOR_SHIFT)))
            };
            Drawn { name: name.clone(), color: self.color(start), fields: (0..fields).map(field).collect() }
        };
        self.names.iter().map(draw).collect()
    }

    /// Puts the heap checker's message into the scenario's terms. Also returns the object that it blames.
    pub fn translate(&self, message: &str) -> (String, Option<String>) {
        let name = |hex: &str| Some(self.name(usize::from_str_radix(hex.strip_prefix("0x")?, 16).ok()?));
        let translated = || {
            let (source, rest) = message.rsplit_once("): ")?.1.split_once(" refers to ")?;
            let (target, fault) = rest.split_once(", which ")?;
            let source = match source.split(' ').collect::<Vec<_>>()[..] {
                ["slot", field, .., holder] => {
                    format!("{}.{}", name(holder)?, FIELD_NAMES.get(field.parse::<usize>().ok()?)?)
                }
                _ => "a root".into(),
            };
            let target = name(target)?;
            let fault = fault.replace(
                "is reachable but not marked",
                "is still white when marking ends, and will be freed",
            );
            Some((format!("{target} is lost: {source} refers to {target}, which {fault}."), Some(target)))
        };
        let unremembered = || {
            let (slot, target) = message.split_once("the slot at 0x")?.1.split_once(" refers to ")?;
            let (slot, target) = (usize::from_str_radix(slot, 16).ok()?, name(target.split_once(',')?.0)?);
            let (start, holder) = self.names.range(..=slot).next_back()?;
            let field = FIELD_NAMES.get((slot - start).checked_sub(FIRST_FIELD)? / WORD)?;
            Some((
                format!("{holder}.{field} refers to {target}, in another region, and is not remembered."),
                Some(target),
            ))
        };
        let witnessed = || Some((message.split_once("witness.rs:")?.1.split_once(": ")?.1.to_owned(), None));
        translated().or_else(unremembered).or_else(witnessed).unwrap_or_else(|| (message.to_owned(), None))
    }
}

fn access(step: &Step, place: &str, show: impl Fn(u64) -> String) -> String {
    match (step.kind, step.read.map(&show), step.written.map(&show)) {
        (Kind::Flush, _, Some(value)) => format!("its store {place} = {value} reaches memory"),
        (_, Some(old), Some(new)) => format!("changes {place} from {old} to {new}"),
        (_, None, Some(value)) => format!("writes {place} = {value}"),
        (_, value, None) => format!("reads {place}: {}", value.unwrap_or_default()),
    }
}

fn source(step: &Step) -> String {
    // The crate's folder and what follows, wherever the sources were built.
    let file = step.location.file();
    let start = file.rfind("/src/").and_then(|src| file[..src].rfind('/')).map_or(0, |slash| slash + 1);
    format!("{}:{}", &file[start..], step.location.line())
}

pub fn color_name(color: Color) -> &'static str {
    match color {
        Color::White => "white",
        Color::Grey => "grey",
        Color::Black => "black",
    }
}
