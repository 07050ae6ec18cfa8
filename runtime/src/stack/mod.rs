//! A thread's stack of frames, whose slots hold numbers, references and pointers into arrays alike.
//!
//! ```text
//! | no site | slots ... | caller's site | slots ... | caller's site | slots ... |      top's site
//! ```
//!
//! A site stands for a return address: it gives the size of its frame, and the map that names the slots
//! with live references. As on a real stack, nothing clears a slot that has died, or a new frame.

mod code;

use std::sync::Arc;

pub use code::{Code, Cursor, Local, MapStatistics, Method, Number, Site, Variable};

use crate::address::{Address, Area, GRANULE, Object, Position};
use crate::options::{Kind, Options, Setting};
use crate::plugin::{About, Refusal};

/// The setting of a collector that can do without the maps.
pub const ROOTS: Setting = Setting {
    name: "roots",
    help: "find references in frames by their maps, or take every word that points into an object for one",
    kind: Kind::Choice(&["precise", "conservative"]),
};

/// Whether [`ROOTS`] says to ignore the maps.
pub fn is_conservative(options: &Options) -> bool {
    options.word(&ROOTS) == "conservative"
}

/// Refuses conservative roots for a collector that does not have the setting.
pub(crate) fn check_roots(collector: &About, options: &Options) -> Result<(), Refusal> {
    options.check(&[ROOTS])?;
    if is_conservative(options) && !collector.settings.contains(&ROOTS) {
        let reason = format!(
            "{} cannot scan conservatively: a word that may be a number cannot be updated when its object \
             moves, so that takes a collector which traces and never moves, such as mark-sweep",
            collector.name
        );
        return Err(Refusal::new(ROOTS.name, reason));
    }
    Ok(())
}

/// What a frame's word is when it points at the first byte of the heap. It is high, as real addresses
/// are, so that small numbers do not look like references.
pub const HEAP_ORIGIN: u64 = 0x7f00_0000_0000;

const NO_SITE: u64 = u64::MAX;

pub(crate) fn encode(object: Option<Object>) -> u64 {
    object.map_or(0, |object| HEAP_ORIGIN + object.offset() as u64)
}

pub(crate) fn decode(word: u64) -> Option<Object> {
    Object::decode(word.saturating_sub(HEAP_ORIGIN) / GRANULE as u64)
}

/// Its invariant: each slot that a frame's site names, or that `defined` names in the top frame, holds
/// what its variable is declared to.
#[derive(Default)]
pub(crate) struct Stack {
    code: Option<Arc<Code>>,
    /// It never shrinks, so that a new frame finds what an old one left.
    words: Vec<u64>,
    /// The top frame's slots.
    start: usize,
    end: usize,
    depth: usize,
    method: Option<Method>,
    /// A bit for each variable of the top frame that has a value.
    defined: u64,
    /// Where the top frame has stopped, unless it has been written since.
    site: Option<usize>,
}

impl Stack {
    pub(crate) fn depth(&self) -> usize {
        self.depth
    }

    pub(crate) fn run(&mut self, code: &Arc<Code>) {
        if !self.code.as_ref().is_some_and(|own| Arc::ptr_eq(own, code)) {
            assert!(self.depth == 0, "the stack has frames of other code");
            self.code = Some(code.clone());
        }
    }

    /// Whether a collector could scan it.
    pub(crate) fn is_stopped(&self) -> bool {
        self.depth == 0 || self.site.is_some()
    }

    pub(crate) fn clear(&mut self) {
        *self = Self::default();
    }

    #[track_caller]
    pub(crate) fn stop_at(&mut self, site: Site) {
        assert!(Some(site.method) == self.method, "the site is not in the method of the top frame");
        let live = self.code().sites[site.index].live;
        assert!(live & !self.defined == 0, "the site's map names a variable that has no value");
        (self.defined, self.site) = (live, Some(site.index));
    }

    #[track_caller]
    pub(crate) fn push(&mut self, caller: Option<Site>, method: Method) {
        let slots = self.code().layout(method).slots;
        match caller {
            Some(site) => self.stop_at(site),
            None => assert!(self.depth == 0, "a frame can be left only at a site"),
        }
        (self.start, self.end) = (self.end + 1, self.end + 1 + slots);
        self.words.resize(self.words.len().max(self.end), 0);
        self.words[self.start - 1] = caller.map_or(NO_SITE, |site| site.index as u64);
        (self.depth, self.method, self.defined, self.site) = (self.depth + 1, Some(method), 0, None);
    }

    #[track_caller]
    pub(crate) fn pop(&mut self) {
        assert!(self.depth > 0, "the stack is empty");
        (self.depth, self.end) = (self.depth - 1, self.start - 1);
        self.site = caller(&self.words, self.start);
        let site = self.site.map(|site| self.code().sites[site]);
        self.method = site.map(|site| site.method);
        (self.start, self.defined) = site.map_or((0, 0), |site| (self.end - site.slots, site.live));
    }

    /// Of a reference or cursor.
    #[track_caller]
    pub(crate) fn read(&self, variable: Variable) -> u64 {
        let word = self.read_number(variable);
        assert!(
            self.defined & variable.bit() != 0,
            "the variable has no value, or the last site's map left it out"
        );
        word
    }

    #[track_caller]
    pub(crate) fn read_number(&self, variable: Variable) -> u64 {
        assert!(Some(variable.method) == self.method, "the variable is not of the top frame's method");
        self.words[self.start + usize::from(variable.slot)]
    }

    /// `word` must be what the variable is declared to hold.
    #[track_caller]
    pub(crate) fn write(&mut self, variable: Variable, word: u64) {
        assert!(Some(variable.method) == self.method, "the variable is not of the top frame's method");
        let overwritten = self.code().layout(variable.method).overwrites[usize::from(variable.index)];
        (self.defined, self.site) = (self.defined & !overwritten | variable.bit(), None);
        self.words[self.start + usize::from(variable.slot)] = word;
    }

    /// Replaces each reference that a map names, and moves the cursors along.
    pub(crate) fn update(&mut self, visit: &mut dyn FnMut(Object) -> Object) {
        assert!(self.is_stopped(), "a frame is between two sites");
        let Some(code) = &self.code else { return };
        let (mut next, mut end) = (self.site, self.end);
        while let Some(site) = next.map(|site| &code.sites[site]) {
            let (map, start) = (&code.maps[site.map as usize], end - site.slots);
            let frame = &mut self.words[start..end];
            let cursors = map.cursors.iter().map(|&(cursor, base)| (usize::from(cursor), usize::from(base)));
            cursors
                .clone()
                .for_each(|(cursor, base)| frame[cursor] = frame[cursor].wrapping_sub(frame[base]));
            let mut references = map.references;
            while references != 0 {
                let word = &mut frame[references.trailing_zeros() as usize];
                *word = encode(decode(*word).map(&mut *visit));
                references &= references - 1;
            }
            cursors.for_each(|(cursor, base)| frame[cursor] = frame[cursor].wrapping_add(frame[base]));
            (next, end) = (caller(&self.words, start), start - 1);
        }
    }

    /// Ignores the maps, and shows `visit` where each word points that points into `heap`.
    pub(crate) fn visit_words(&self, heap: Area, visit: &mut dyn FnMut(Address)) {
        let address = |word: &u64| Address((word.wrapping_sub(HEAP_ORIGIN) / GRANULE as u64) as usize);
        self.words[..self.end].iter().map(address).filter(|&address| heap.contains(address)).for_each(visit);
    }

    #[track_caller]
    fn code(&self) -> &Code {
        self.code.as_ref().expect("the stack was dropped by a panic")
    }
}

/// The site from which the frame at `start` was called.
fn caller(words: &[u64], start: usize) -> Option<usize> {
    Some(words[start - 1]).filter(|&site| site != NO_SITE).map(|site| site as usize)
}
