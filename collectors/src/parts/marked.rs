//! Going through marked objects in address order.

use gclab_runtime::address::{Address, Area, Object};
use gclab_runtime::arena::Arena;
use gclab_runtime::memory::Memory;
use gclab_runtime::side::Marks;

const WORD: usize = u64::BITS as usize;
const WORDS_AHEAD: usize = 8;

/// Shows `visit` each reached object that starts in `area`. They are too sparse for the hardware to prefetch,
/// so the bitmap says which lines to fetch.
#[inline(always)]
pub fn for_each_marked<M: Memory>(
    arena: &Arena<M>,
    marks: &Marks<M>,
    area: Area,
    mut visit: impl FnMut(Object),
) {
    let last_word = (arena.whole().end.0 - 1) / WORD;
    for word in area.start.0 / WORD..area.end.0.div_ceil(WORD) {
        if !M::IS_MODEL {
            let ahead = (word + WORDS_AHEAD).min(last_word);
            arena.prefetch_granules(Address(ahead * WORD), marks.live().word(ahead));
        }
        marks.reached().for_each(
            Area::new(Address(word * WORD), WORD).within(area),
            #[inline(always)]
            |start| visit(Object::at(start)),
        );
    }
}
