//! Deciding, in an object's header, where it lives from now on. Unless `SHARED`, one thread decides alone.

use gclab_runtime::address::{Address, Area, Object};
use gclab_runtime::arena::Arena;
use gclab_runtime::header::Header;
use gclab_runtime::memory::Memory;

use super::{LOST_COPY, LOST_KEEP};

/// Where the object lives, if some thread has already decided.
#[inline(always)]
pub fn settled_place(object: Object, header: Header) -> Option<Object> {
    header.forwardee().or(header.is_kept().then_some(object))
}

/// Copies the object that fills `extent` to `place`, with a `new` header, and forwards it there. If its
/// header is no longer the one that was `seen`, it returns where another thread put the object.
#[inline(always)]
pub fn copy<M: Memory, const SHARED: bool>(
    arena: &Arena<M>,
    extent: Area,
    place: Address,
    [seen, new]: [Header; 2],
) -> Result<Object, Object> {
    let (object, copy) = (Object::at(extent.start), Object::at(place));
    arena.copy(extent, place);
    arena.set_header(copy, new);
    claim::<M, SHARED>(arena, object, seen, Header::forwarding_to(copy))
        .inspect_err(|_| M::cover(LOST_COPY, true))?;
    Ok(copy)
}

/// Leaves the object in place, or returns where another thread put it.
pub fn keep<M: Memory, const SHARED: bool>(
    arena: &Arena<M>,
    object: Object,
    seen: Header,
) -> Result<(), Object> {
    claim::<M, SHARED>(arena, object, seen, seen.with_kept(true)).inspect_err(|_| M::cover(LOST_KEEP, true))
}

#[inline(always)]
fn claim<M: Memory, const SHARED: bool>(
    arena: &Arena<M>,
    object: Object,
    seen: Header,
    claimed: Header,
) -> Result<(), Object> {
    if SHARED {
        arena.replace_header(object, seen, claimed).map_err(|winner| winner.forwardee().unwrap_or(object))
    } else {
        arena.set_header(object, claimed);
        Ok(())
    }
}
