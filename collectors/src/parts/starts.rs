//! Finding the slots in a range of addresses, such as a card, from a bitmap of object starts.

use gclab_runtime::address::{Address, Area, Object, Position, Slots};
use gclab_runtime::arena::Arena;
use gclab_runtime::memory::Memory;
use gclab_runtime::side::Bitmap;

/// Scans areas that come in address order. It remembers the last object that it saw, so that all the
/// cards of a long array cost one search for its start.
pub struct AreaScanner<M, const LANE: usize = 0, const LANES: usize = 1> {
    arena: Arena<M>,
    starts: Bitmap<M, LANE, LANES>,
    searched_up_to: Address,
    last: Option<Object>,
}

impl<M: Memory, const LANE: usize, const LANES: usize> AreaScanner<M, LANE, LANES> {
    /// A scanner of the objects that have a bit in `starts`.
    pub fn new(arena: Arena<M>, starts: Bitmap<M, LANE, LANES>) -> Self {
        Self { arena, starts, searched_up_to: Address(0), last: None }
    }

    /// Calls `visit` with each object that may reach into `area`, and those of its slots that lie there.
    #[inline(always)]
    pub fn scan(&mut self, area: Area, mut visit: impl FnMut(Object, Slots<M>)) {
        if area.start < self.searched_up_to {
            *self = Self::new(self.arena, self.starts);
        }
        let gap = Area { start: self.searched_up_to, end: area.start };
        self.last = self.starts.find_last(gap).map(Object::at).or(self.last);
        let (arena, mut last) = (self.arena, self.last);
        let mut visit_within = |object| visit(object, arena.slots(object, arena.header(object)).within(area));
        last.into_iter().for_each(&mut visit_within);
        self.starts.for_each(area, |start| visit_within(*last.insert(Object::at(start))));
        (self.searched_up_to, self.last) = (area.end, last);
    }
}

/// Object starts on their way into a bitmap. They come mostly in address order, so each bitmap word
/// costs one atomic operation.
#[derive(Default)]
pub struct NewStarts {
    word: usize,
    bits: u64,
    finished: Vec<(usize, u64)>,
}

impl NewStarts {
    /// Notes a start.
    #[inline(always)]
    pub fn add(&mut self, object: Object) {
        let (word, bit) = (object.address().0 / 64, object.address().0 % 64);
        if word != self.word {
            self.finished.push((self.word, self.bits));
            (self.word, self.bits) = (word, 0);
        }
        self.bits |= 1 << bit;
    }

    /// Moves the noted starts into `starts`, if the collector has such a bitmap.
    pub fn write<M: Memory, const LANE: usize, const LANES: usize>(
        &mut self,
        starts: Option<&Bitmap<M, LANE, LANES>>,
    ) {
        let last = (self.word, std::mem::take(&mut self.bits));
        for (word, bits) in self.finished.drain(..).chain([last]).filter(|&(_, bits)| bits != 0) {
            starts.inspect(|starts| starts.set_in_word(word, bits));
        }
    }
}
