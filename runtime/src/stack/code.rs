//! What a compiler would emit: the layouts of frames, and a reference map for each safepoint.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

const MAX_SLOTS: usize = u64::BITS as usize;

/// Methods, their variables and their sites. Every declaration panics if it is inconsistent.
pub struct Code {
    /// Keeps the handles of one `Code` out of another's frames.
    identity: u64,
    layouts: Vec<Layout>,
    pub(super) sites: Vec<SiteEntry>,
    pub(super) maps: Vec<Map>,
    map_numbers: HashMap<Map, u32>,
}

pub(super) struct Layout {
    pub(super) slots: usize,
    variables: Vec<(Variable, Holds)>,
    /// For each variable, a bit for those that lose their values when it is written.
    pub(super) overwrites: Vec<u64>,
}

#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Number,
    Reference,
    Cursor { base: Variable },
}

#[derive(Clone, Copy)]
pub(super) struct SiteEntry {
    pub(super) method: Method,
    pub(super) slots: usize,
    /// A bit for each variable.
    pub(super) live: u64,
    pub(super) map: u32,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Map {
    /// A bit for each slot.
    pub(super) references: u64,
    /// The slot of each derived pointer, and that of its base.
    pub(super) cursors: Box<[(u8, u8)]>,
}

impl Map {
    fn bytes(&self) -> usize {
        size_of::<Self>() + size_of_val(&*self.cursors)
    }
}

/// A kind of frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Method {
    code: u64,
    index: usize,
}

/// A place in a method where its frame can stop: a call or a safepoint.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    pub(super) method: Method,
    pub(super) index: usize,
}

/// A [`Local`] or a [`Cursor`], as a site names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable {
    pub(super) method: Method,
    pub(super) index: u8,
    pub(super) slot: u8,
}

impl Variable {
    pub(super) fn bit(self) -> u64 {
        1 << self.index
    }
}

/// A variable that holds 64 bits, which no map names.
#[derive(Clone, Copy, Debug)]
pub struct Number(pub(crate) Variable);

/// A variable that refers to a `T`, or is null.
pub struct Local<T>(pub(crate) Variable, PhantomData<fn(T) -> T>);

/// A derived pointer: a variable that holds the address of an element of the array `A` in its base.
pub struct Cursor<A> {
    pub(crate) variable: Variable,
    pub(crate) base: Local<A>,
}

impl<T> Clone for Local<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Local<T> {}

impl<A> Clone for Cursor<A> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<A> Copy for Cursor<A> {}

impl<T> From<Local<T>> for Variable {
    fn from(local: Local<T>) -> Self {
        local.0
    }
}

impl<A> From<Cursor<A>> for Variable {
    fn from(cursor: Cursor<A>) -> Self {
        cursor.variable
    }
}

/// How much room the maps of some [`Code`] take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MapStatistics {
    /// Each has a map.
    pub sites: usize,
    /// How many of those differ.
    pub maps: usize,
    /// Of those, with the number by which each site names one.
    pub bytes: usize,
    /// What a copy for each site would take.
    pub unshared_bytes: usize,
}

impl Default for Code {
    fn default() -> Self {
        static MADE: AtomicU64 = AtomicU64::new(0);
        let (layouts, sites, maps, map_numbers) = Default::default();
        Self { identity: MADE.fetch_add(1, Relaxed), layouts, sites, maps, map_numbers }
    }
}

impl Code {
    /// A method whose frames have up to 64 `slots`. It can have 64 variables, and several may take turns
    /// in one slot.
    #[track_caller]
    pub fn method(&mut self, slots: usize) -> Method {
        assert!(slots <= MAX_SLOTS, "a frame has at most {MAX_SLOTS} slots");
        self.layouts.push(Layout { slots, variables: Vec::new(), overwrites: Vec::new() });
        Method { code: self.identity, index: self.layouts.len() - 1 }
    }

    /// A number in that slot of the method's frames.
    #[track_caller]
    pub fn number(&mut self, method: Method, slot: usize) -> Number {
        Number(self.declare(method, slot, Holds::Number))
    }

    /// A reference in that slot of the method's frames.
    #[track_caller]
    pub fn local<T>(&mut self, method: Method, slot: usize) -> Local<T> {
        Local(self.declare(method, slot, Holds::Reference), PhantomData)
    }

    /// A pointer into the array that `base` refers to, in another slot of the same frames.
    #[track_caller]
    pub fn cursor<A>(&mut self, base: Local<A>, slot: usize) -> Cursor<A> {
        assert!(slot != usize::from(base.0.slot), "a cursor cannot have the slot of its base");
        Cursor { variable: self.declare(base.0.method, slot, Holds::Cursor { base: base.0 }), base }
    }

    /// A site at which just these references and cursors are `live`. A cursor needs its base.
    #[track_caller]
    pub fn site(&mut self, method: Method, live: &[Variable]) -> Site {
        let layout = self.layout(method);
        assert!(live.iter().all(|variable| variable.method == method), "a variable of another method");
        let (mut bits, mut taken, mut references, mut cursors) = (0, 0u64, 0, Vec::new());
        for &(variable, holds) in layout.variables.iter().filter(|(variable, _)| live.contains(variable)) {
            assert!(taken >> variable.slot & 1 == 0, "two live variables have the same slot");
            (bits, taken) = (bits | variable.bit(), taken | 1 << variable.slot);
            match holds {
                Holds::Number => {}
                Holds::Reference => references |= 1 << variable.slot,
                Holds::Cursor { base } => {
                    assert!(live.contains(&base), "a cursor is live without its base");
                    cursors.push((variable.slot, base.slot));
                }
            }
        }
        cursors.sort_unstable();
        let slots = layout.slots;
        let map =
            *self.map_numbers.entry(Map { references, cursors: cursors.into() }).or_insert_with_key(|map| {
                self.maps.push(map.clone());
                u32::try_from(self.maps.len() - 1).expect("fewer than 2^32 maps")
            });
        self.sites.push(SiteEntry { method, slots, live: bits, map });
        Site { method, index: self.sites.len() - 1 }
    }

    /// The size of the maps, shared and not.
    pub fn map_statistics(&self) -> MapStatistics {
        MapStatistics {
            sites: self.sites.len(),
            maps: self.maps.len(),
            bytes: self.sites.len() * size_of::<u32>() + self.maps.iter().map(Map::bytes).sum::<usize>(),
            unshared_bytes: self.sites.iter().map(|site| self.maps[site.map as usize].bytes()).sum(),
        }
    }

    #[track_caller]
    pub(super) fn layout(&self, method: Method) -> &Layout {
        assert!(method.code == self.identity, "a method of other code");
        &self.layouts[method.index]
    }

    #[track_caller]
    fn declare(&mut self, method: Method, slot: usize, holds: Holds) -> Variable {
        let slots = self.layout(method).slots;
        assert!(slot < slots, "slot {slot} is outside a frame of {slots}");
        let Layout { variables, overwrites, .. } = &mut self.layouts[method.index];
        assert!(variables.len() < MAX_SLOTS, "a method has at most {MAX_SLOTS} variables");
        let new = Variable { method, index: variables.len() as u8, slot: slot as u8 };
        let mut rivals = 0;
        for (&(old, _), overwritten) in variables.iter().zip(overwrites.iter_mut()) {
            if old.slot == new.slot {
                rivals |= old.bit();
            }
            if old.slot == new.slot || holds == (Holds::Cursor { base: old }) {
                *overwritten |= new.bit();
            }
        }
        variables.push((new, holds));
        overwrites.push(rivals);
        new
    }
}
