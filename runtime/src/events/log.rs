//! Events in a temporary file, so that a long run takes no more memory than a short one.

use std::collections::HashMap;
use std::fs::File;
use std::hash::Hash;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::Duration;

use super::{Event, EventKind};

/// The start, the length or amount, the kind, and the numbers of the name, cause and slowest thread.
type Record = [[u8; 8]; 6];

/// How many records are read or written at once.
const BLOCK: usize = 1024;

/// Events in the order in which they ended.
#[derive(Clone, Debug, Default)]
pub struct EventLog {
    /// Clones share it. Only the original appends, which changes nothing that they read.
    file: Option<Arc<File>>,
    in_file: usize,
    names: Numbering<Option<&'static str>>,
    threads: Numbering<Option<Arc<str>>>,
    /// Those after the file's.
    pub(super) latest: Vec<Event>,
    span: Option<Range<Duration>>,
}

impl From<Vec<Event>> for EventLog {
    fn from(latest: Vec<Event>) -> Self {
        Self { latest, ..Self::default() }
    }
}

impl EventLog {
    /// The events, one at a time.
    pub fn iter(&self) -> impl Iterator<Item = Event> {
        let blocks = (0..self.in_file).step_by(BLOCK).flat_map(|first| self.read(first));
        let all = blocks.map(|record| self.decode(record)).chain(self.latest.iter().cloned());
        all.filter_map(|event| match self.span.clone() {
            Some(span) => event.within(span),
            None => Some(event),
        })
    }

    pub(super) fn within(self, span: Range<Duration>) -> Self {
        Self { span: Some(span), ..self }
    }

    /// Moves the latest events to the file. After an error they are still in memory.
    pub(super) fn spill(&mut self) -> io::Result<()> {
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?.into()),
        };
        for (first, block) in (self.in_file..).step_by(BLOCK).zip(self.latest.chunks(BLOCK)) {
            let encode = |event| encode(event, &mut self.names, &mut self.threads);
            let records: Vec<Record> = block.iter().map(encode).collect();
            file.write_all_at(records.as_flattened().as_flattened(), offset(first))?;
        }
        self.in_file += self.latest.len();
        self.latest.clear();
        Ok(())
    }

    fn read(&self, first: usize) -> Vec<Record> {
        let mut records = vec![Record::default(); BLOCK.min(self.in_file - first)];
        let file = self.file.as_ref().expect("some events are in it");
        file.read_exact_at(records.as_flattened_mut().as_flattened_mut(), offset(first))
            .expect("cannot read the temporary file of events");
        records
    }

    fn decode(&self, record: Record) -> Event {
        let [start, amount, kind, name, cause, slowest] = record.map(u64::from_le_bytes);
        let length = Duration::from_nanos(amount);
        let kind = match kind {
            0 => EventKind::Pause(length),
            1 => EventKind::Phase(length),
            2 => EventKind::Stall(length),
            3 => EventKind::Count(amount),
            _ => EventKind::Level(amount),
        };
        Event {
            name: self.names.get(name).unwrap_or_default(),
            start: Duration::from_nanos(start),
            kind,
            cause: self.names.get(cause),
            slowest: self.threads.get(slowest),
        }
    }
}

fn encode(
    event: &Event,
    names: &mut Numbering<Option<&'static str>>,
    threads: &mut Numbering<Option<Arc<str>>>,
) -> Record {
    let nanos = |time: Duration| time.as_nanos() as u64;
    let (kind, amount) = match event.kind {
        EventKind::Pause(length) => (0, nanos(length)),
        EventKind::Phase(length) => (1, nanos(length)),
        EventKind::Stall(length) => (2, nanos(length)),
        EventKind::Count(amount) => (3, amount),
        EventKind::Level(bytes) => (4, bytes),
    };
    let [name, cause] = [Some(event.name), event.cause].map(|name| names.number(name));
    [nanos(event.start), amount, kind, name, cause, threads.number(event.slowest.clone())]
        .map(u64::to_le_bytes)
}

fn offset(record: usize) -> u64 {
    (record * size_of::<Record>()) as u64
}

/// Numbers items in order of appearance.
#[derive(Clone, Debug, Default)]
struct Numbering<T> {
    items: Vec<T>,
    numbers: HashMap<T, u64>,
}

impl<T: Clone + Eq + Hash> Numbering<T> {
    fn number(&mut self, item: T) -> u64 {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() as u64 - 1
        })
    }

    fn get(&self, number: u64) -> T {
        self.items[number as usize].clone()
    }
}
