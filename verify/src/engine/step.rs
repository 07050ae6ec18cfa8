//! The steps of a counterexample, and the source lines that can be weakened.

use std::cmp;
use std::fmt::{self, Display, Formatter};
use std::panic::Location;

use gclab_runtime::memory::Ordering;

/// What a step does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A load.
    Load,
    /// A store.
    Store,
    /// A swap, add, or, or and.
    Update,
    /// A compare-and-swap. One that failed has written nothing.
    CompareExchange,
    /// A fence.
    Fence,
    /// A buffered store reaches memory. The step has the store's thread and source line.
    Flush,
    /// A monitor is entered.
    Lock,
    /// A monitor is left.
    Unlock,
    /// A monitor is left, and its waiters wake.
    Signal,
    /// A monitor is left, to wait for a signal.
    Wait,
    /// A push begins. Its accesses follow, at [`Place::Deque`].
    Push,
    /// A pop begins.
    Pop,
    /// A steal begins.
    Steal,
    /// Threads start.
    Fork,
    /// The threads that this one started have ended.
    Join,
    /// A line from [`Engine::note`](super::Engine::note).
    Note,
}

/// What a step acts on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// Nothing, as for a fence.
    Nowhere,
    /// A word of a `Mapping`.
    Mapped {
        /// The mapping's name.
        name: &'static str,
        /// In bytes.
        offset: usize,
    },
    /// A word outside every mapping. They are numbered in order of appearance.
    Anonymous(usize),
    /// A monitor. They are numbered in order of appearance.
    Monitor(usize),
    /// The named index of a work-stealing list.
    Deque(&'static str),
}

/// One thing that one thread did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Step {
    /// 0 is the execution itself, and `n` the `n`th closure of its `concurrently`. Threads started by
    /// those take further numbers.
    pub thread: usize,
    /// What it did.
    pub kind: Kind,
    /// To what.
    pub place: Place,
    /// The size of an access, else 0.
    pub bytes: usize,
    /// The value read.
    pub read: Option<u64>,
    /// The value written.
    pub written: Option<u64>,
    /// The ordering, after any weakening.
    pub order: Option<Ordering>,
    /// The caller.
    pub location: &'static Location<'static>,
    /// Whether this load missed a newer store.
    pub stale: bool,
    /// Whether this store went into a buffer, to reach memory at a later [`Kind::Flush`].
    pub buffered: bool,
    /// The text of a [`Kind::Note`].
    pub note: Option<String>,
}

impl Step {
    pub(super) fn new(kind: Kind, location: &'static Location<'static>) -> Self {
        Self {
            thread: 0,
            kind,
            place: Place::Nowhere,
            bytes: 0,
            read: None,
            written: None,
            order: None,
            location,
            stale: false,
            buffered: false,
            note: None,
        }
    }
}

impl Display for Step {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "thread {}: {:?}", self.thread, self.kind)?;
        match self.place {
            Place::Nowhere => Ok(()),
            Place::Mapped { name, offset } => write!(f, " {name}+{offset}"),
            Place::Anonymous(number) => write!(f, " word {number}"),
            Place::Monitor(number) => write!(f, " monitor {number}"),
            Place::Deque(index) => write!(f, " deque {index}"),
        }?;
        let details = [
            self.order.map(|order| format!("{order:?}")),
            self.read.map(|value| format!("reads {value:#x}")),
            self.written.map(|value| format!("writes {value:#x}")),
            self.stale.then(|| "stale".into()),
            self.buffered.then(|| "buffered".into()),
            self.note.clone(),
        ];
        details.iter().flatten().try_for_each(|detail| write!(f, ", {detail}"))?;
        write!(f, " ({})", self.location)
    }
}

/// A fence or an access in the source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    /// A fence or one of the four kinds of access.
    pub kind: Kind,
    /// Its ordering. For a compare-and-swap, that of success unless only failure is ordered.
    pub order: Ordering,
    /// The caller.
    pub location: &'static Location<'static>,
}

impl Ord for Site {
    fn cmp(&self, other: &Self) -> cmp::Ordering {
        let key = |site: &Self| (site.location, site.kind, site.order as u8);
        key(self).cmp(&key(other))
    }
}

impl PartialOrd for Site {
    fn partial_cmp(&self, other: &Self) -> Option<cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl Display for Site {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} {:?} ({})", self.order, self.kind, self.location)
    }
}
