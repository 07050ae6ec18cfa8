//! The heap checker. It shares no tracing code with any collector, and trusts no reference.
//!
//! It numbers the objects in breadth-first order from the roots. A pause must leave that numbered
//! graph the same, down to each object's scalars, wherever the objects now lie.

use crate::address::{Area, GRANULE, Object, Position};
use crate::arena::Arena;
use crate::header::Header;
use crate::memory::Ordering::Relaxed;
use crate::memory::{Memory, Word};
use crate::world::World;

const POISON: u64 = 0xDEAD_DEAD_DEAD_DEAD;

/// Overwrites freed memory, so that a reference into it cannot pass for a good one.
pub(crate) fn poison<M: Memory>(arena: &Arena<M>, area: Area) {
    for word in arena.words(area) {
        // SAFETY: the collector has just declared the memory free, and has not handed it out again.
        unsafe { M::store_unshared(word, M::Width::from_u64(POISON)) }
    }
}

/// The reachable graph, without addresses: each root's number, then for each object a digest of its
/// shape and scalars, and the number of what each slot refers to.
pub(crate) struct Snapshot(Vec<u32>);

/// Where the checker found a reference.
#[derive(Clone, Copy)]
enum Source {
    Root(usize),
    Slot(Object, usize),
}

/// One step of a trace.
enum Found {
    /// A reference, with its target's number; null is 0.
    Reference(Source, Option<Object>, u32),
    /// The object whose slots come next, with its digest.
    Contents(Object, u32),
}

#[derive(Default)]
pub(crate) struct Checker {
    /// Each granule's object number, or 0. Kept between traces, since it is large.
    numbers: Vec<u32>,
    /// The objects in order, each with the reference that led to it.
    order: Vec<(Object, Source)>,
    /// Whether a header may be kept, as it is in a pause whose young collection has failed.
    allows_kept: bool,
}

impl Checker {
    pub(crate) fn snapshot<M: Memory>(
        &mut self,
        world: &World<M>,
        roots: &[Object],
    ) -> Result<Snapshot, String> {
        let mut entries = Vec::new();
        self.trace(world, roots, |found| {
            let (Found::Reference(.., entry) | Found::Contents(_, entry)) = found;
            entries.push(entry);
            Ok(())
        })?;
        Ok(Snapshot(entries))
    }

    pub(crate) fn compare<M: Memory>(
        &mut self,
        world: &World<M>,
        roots: &[Object],
        before: &Snapshot,
    ) -> Result<(), String> {
        let mut expected = before.0.iter().copied();
        self.trace(world, roots, |found| match found {
            Found::Reference(.., entry) | Found::Contents(_, entry) if expected.next() == Some(entry) => {
                Ok(())
            }
            Found::Reference(..) => Err("is not what it referred to before the pause"),
            Found::Contents(..) => Err("has other contents than before the pause"),
        })
    }

    pub(crate) fn references<M: Memory>(&mut self, world: &World<M>, roots: &[Object]) -> Result<(), String> {
        self.allows_kept = true;
        let result = self.trace(world, roots, |_| Ok(()));
        self.allows_kept = false;
        result
    }

    pub(crate) fn reachable_bytes<M: Memory>(
        &mut self,
        world: &World<M>,
        roots: &[Object],
        counts: &dyn Fn(Object) -> bool,
        will_keep: &dyn Fn(Object) -> bool,
    ) -> Result<usize, String> {
        let (arena, mut bytes) = (&world.arena, 0);
        self.trace(world, roots, |found| match found {
            Found::Contents(object, _) => {
                bytes += if counts(object) { arena.extent(object, arena.header(object)).bytes() } else { 0 };
                will_keep(object).then_some(()).ok_or("is reachable but not marked")
            }
            _ => Ok(()),
        })?;
        Ok(bytes)
    }

    fn trace<M: Memory>(
        &mut self,
        world: &World<M>,
        roots: &[Object],
        mut inspect: impl FnMut(Found) -> Result<(), &'static str>,
    ) -> Result<(), String> {
        let arena = &world.arena;
        if self.numbers.is_empty() {
            self.numbers = vec![0; arena.whole().end.0];
        }
        for (object, _) in self.order.drain(..) {
            self.numbers[object.address().0] = 0;
        }
        let mut follow = |checker: &mut Self, found: Found| {
            let (source, target) = match found {
                Found::Reference(source, target, _) => (source, target),
                Found::Contents(object, _) => {
                    (checker.order[checker.numbers[object.address().0] as usize - 1].1, Some(object))
                }
            };
            inspect(found).map_err(|fault| describe(arena, source, target, fault))
        };
        for (index, &root) in roots.iter().enumerate() {
            let found = self.number(world, Source::Root(index), Some(root))?;
            follow(self, found)?;
        }
        let mut next = 0;
        while let Some(&(object, _)) = self.order.get(next) {
            next += 1;
            let header = arena.header(object);
            follow(self, Found::Contents(object, digest(arena, object, header)))?;
            for (index, slot) in arena.slots(object, header).iter().enumerate() {
                let target = world.collector.resolve(arena.load_bits(slot));
                let found = self.number(world, Source::Slot(object, index), target)?;
                follow(self, found)?;
            }
        }
        Ok(())
    }

    fn number<M: Memory>(
        &mut self,
        world: &World<M>,
        source: Source,
        target: Option<Object>,
    ) -> Result<Found, String> {
        let Some(object) = target else { return Ok(Found::Reference(source, None, 0)) };
        if self.numbers.get(object.address().0).is_none_or(|&number| number == 0) {
            validate(world, object, self.allows_kept)
                .map_err(|fault| describe(&world.arena, source, target, fault))?;
            self.order.push((object, source));
            self.numbers[object.address().0] =
                u32::try_from(self.order.len()).map_err(|_| "too many objects")?;
        }
        Ok(Found::Reference(source, target, self.numbers[object.address().0]))
    }
}

fn validate<M: Memory>(world: &World<M>, object: Object, allows_kept: bool) -> Result<(), &'static str> {
    let (arena, whole) = (&world.arena, world.arena.whole());
    if !whole.contains(object) {
        return Err("lies outside the heap");
    }
    let header = arena.header(object);
    if header == Header::from_bits(M::Width::from_u64(POISON)) {
        return Err("is freed memory");
    }
    if header.forwardee().is_some() {
        return Err("is a dead copy of an object that has moved");
    }
    // An array's length is read only if it lies in the heap.
    let has_length = !header.is_array() || object.offset() + 2 * M::Width::BYTES <= whole.end.offset();
    let is_settled = !header.is_kept() || allows_kept || world.collector.is_evacuating();
    let is_object = has_length && header.bits::<u64>() <= u32::MAX.into() && is_settled && {
        let extent = arena.extent(object, header);
        !extent.is_empty() && extent.end <= whole.end && arena.slots(object, header).area().end <= extent.end
    };
    is_object.then_some(()).ok_or("is not an object")
}

/// A hash of all of an object but its age and its references.
fn digest<M: Memory>(arena: &Arena<M>, object: Object, header: Header) -> u32 {
    let words = arena.words(arena.extent(object, header));
    let references = arena.slots(object, header).len();
    let (prefix, rest) = words.split_at(1 + usize::from(header.is_array()));
    let scalars =
        prefix[1..].iter().chain(&rest[references..]).map(|word| M::load::<M::Width>(word, Relaxed).to_u64());
    // Each word is scaled by its position, so that the multiplications do not wait for one another.
    let scaled =
        scalars.zip(1u64..).map(|(word, index)| (word ^ index << 32).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    let sum = scaled.fold((words.len() << 16 | references) as u64, |sum, word| sum.rotate_left(5) ^ word);
    (sum ^ sum >> 32) as u32
}

fn describe<M: Memory>(arena: &Arena<M>, source: Source, target: Option<Object>, fault: &str) -> String {
    let source = match source {
        Source::Root(index) => format!("root {index}"),
        Source::Slot(parent, index) => {
            let header = arena.header(parent);
            let (kind, bytes) =
                (if header.is_array() { "array" } else { "object" }, arena.granules(parent, header));
            format!("slot {index} of the {}-byte {kind} at {parent}", bytes * GRANULE)
        }
    };
    let target = target.map_or("null".to_owned(), |object| object.to_string());
    format!("{source} refers to {target}, which {fault}")
}
