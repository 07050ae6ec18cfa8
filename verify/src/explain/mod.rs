//! A failing execution, told in terms of objects, fields and colors.

mod picture;
mod replay;
mod tidy;

use std::fmt::{self, Display, Formatter};

use replay::{Line, Replay};

use crate::check::SuiteReport;
use crate::engine::Outcome;
use crate::scenario::Scenario;

/// What a scenario writes into an engine's steps, which carry only text.
pub(crate) enum Note {
    /// The heap is built.
    Start,
    /// Whether the accesses that follow are worth telling. Those of a thread that runs alone may not be.
    Telling(bool),
    /// The object at this byte has this name.
    Object(usize, String),
    /// A mutator begins this.
    Statement(String),
    /// The collector begins this.
    Phase(String),
}

impl From<Note> for String {
    fn from(note: Note) -> Self {
        match note {
            Note::Start => "start".into(),
            Note::Telling(is_telling) => format!("telling:{is_telling}"),
            Note::Object(offset, name) => format!("{offset}:{name}"),
            Note::Statement(text) => format!("statement:{text}"),
            Note::Phase(text) => format!("phase:{text}"),
        }
    }
}

impl Note {
    fn parse(text: &str) -> Option<Self> {
        Some(match text.split_once(':') {
            None => Self::Start,
            Some(("telling", is_telling)) => Self::Telling(is_telling.parse().ok()?),
            Some(("statement", text)) => Self::Statement(text.into()),
            Some(("phase", text)) => Self::Phase(text.into()),
            Some((offset, name)) => Self::Object(offset.parse().ok()?, name.into()),
        })
    }
}

/// A scenario, and a schedule under which it fails.
pub struct Counterexample {
    /// The engine and the set in which it was found.
    pub found_in: String,
    /// The heap and programs, unless the check is of a protocol alone.
    pub scenario: Option<Scenario>,
    /// What went wrong.
    pub fault: String,
    case: String,
    lines: Vec<Line>,
    /// The name of the object that the heap checker blamed.
    victim: Option<String>,
}

impl Counterexample {
    pub(crate) fn new(
        suite: &SuiteReport,
        case: String,
        scenario: Option<&Scenario>,
        outcome: Outcome,
    ) -> Self {
        let Outcome::Failed { message, steps } = outcome else { unreachable!("only a failure is explained") };
        let mut replay = Replay::new(scenario);
        let lines = tidy::tidy(steps.iter().filter_map(|step| replay.follow(step)).collect());
        let (fault, victim) = replay.translate(&message);
        let found_in = format!("{}; {}", suite.engine, suite.description);
        Self { found_in, scenario: scenario.cloned(), fault, case, lines, victim }
    }

    /// The heap after each step that changes it, unless the check is of a protocol alone.
    pub fn svg(&self, title: &str) -> Option<String> {
        self.scenario.is_some().then(|| picture::draw(title, self))
    }
}

impl Display for Counterexample {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        writeln!(out, "Found on {}\n\n{}", self.found_in, self.case)?;
        let widest =
            |column: fn(&Line) -> String| self.lines.iter().map(|line| column(line).chars().count()).max();
        let actor_width = widest(|line| line.actor.clone()).unwrap_or(0);
        let text_width = widest(Line::remarked).unwrap_or(0);
        for (number, line) in (1..).zip(&self.lines) {
            let (actor, text, source) = (&line.actor, line.remarked(), &line.source);
            writeln!(
                out,
                "{}",
                format!("{number:3}  {actor:actor_width$}  {text:text_width$}  {source}").trim_end()
            )?;
        }
        writeln!(out, "\n{}", self.fault)
    }
}
