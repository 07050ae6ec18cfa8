//! Frames under a collector that moves, and the misuses that are refused at run time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use gclab_collectors::MarkCompact;
use gclab_runtime::address::Position;
use gclab_runtime::barrier::NoBarrier;
use gclab_runtime::collector::{Request, panic_message};
use gclab_runtime::mutator::{Array, Scalars};
use gclab_runtime::options::Options;
use gclab_runtime::stack::{Code, Cursor, HEAP_ORIGIN, Local, Method, Number, Site};

use crate::{Cell, heap};

type Frames<'m, 'h> = gclab_runtime::mutator::Frames<'m, 'h, NoBarrier>;

/// A method of three slots, of which the first holds `array` and `overlay` in turn.
#[derive(Clone, Copy)]
struct Example {
    method: Method,
    array: Local<Scalars<u16>>,
    overlay: Number,
    cursor: Cursor<Scalars<u16>>,
    number: Number,
    nothing_live: Site,
    all_live: Site,
}

impl Example {
    fn new(code: &mut Code) -> Self {
        let method = code.method(3);
        let (array, overlay) = (code.local(method, 0), code.number(method, 0));
        let (cursor, number) = (code.cursor(array, 1), code.number(method, 2));
        let (nothing_live, all_live) =
            (code.site(method, &[]), code.site(method, &[array.into(), cursor.into()]));
        Self { method, array, overlay, cursor, number, nothing_live, all_live }
    }

    /// Gives the top frame an array of the numbers from `first`, above some garbage, and aims at its fourth.
    fn fill(self, frames: &mut Frames<'_, '_>, first: u16) {
        frames.at(self.nothing_live).alloc::<Cell>().1.publish();
        let (frames, array) = frames.make_at(self.nothing_live, |m| {
            m.alloc_scalars(9).1.fill(|index| first + index as u16).publish()
        });
        frames.set_local(self.array, array);
        frames.aim(self.cursor, 3);
    }

    fn address(self, frames: &Frames<'_, '_>) -> u64 {
        HEAP_ORIGIN + frames.local(self.array).unwrap().object().offset() as u64
    }
}

#[test]
fn references_and_cursors_follow_a_move_and_numbers_do_not() {
    let mut code = Code::default();
    let example = Example::new(&mut code);
    let code = Arc::new(code);
    heap::<MarkCompact, NoBarrier>(Options::default()).attach(|m| {
        let mut addresses = Vec::new();
        m.frames(&code, |frames| {
            frames.enter(example.method);
            for depth in 0..100 {
                example.fill(frames, 10 * depth);
                addresses.push(example.address(frames));
                frames.set_number(example.number, example.address(frames));
                frames.call(example.all_live, example.method);
            }
            frames.leave();
        });
        m.collect(Request::Full);
        m.frames(&code, |frames| {
            for depth in (0..100).rev() {
                let before = addresses.pop().unwrap();
                assert!(example.address(frames) < before);
                assert_eq!(frames.number(example.number), before);
                frames.advance(example.cursor, -2);
                let (array, index) = frames.element(example.cursor);
                assert_eq!((index, frames.read(array, index)), (1, 10 * depth + 1));
                frames.leave();
            }
            assert_eq!(frames.depth(), 0);
        });
    });
}

#[test]
fn a_cursor_past_the_end_of_an_array_of_references_follows_it_too() {
    let mut code = Code::default();
    let method = code.method(64);
    let array = code.local::<Array<Cell>>(method, 63);
    let cursor = code.cursor(array, 0);
    let (entry, live) = (code.site(method, &[]), code.site(method, &[cursor.into(), array.into()]));
    heap::<MarkCompact, NoBarrier>(Options::default()).attach(|m| {
        m.alloc::<Cell>().1.publish();
        m.frames(&code.into(), |frames| {
            frames.enter(method);
            let (shared, new) = frames.make_at(entry, |m| m.alloc_array(6).1.publish());
            shared.set_local(array, new);
            let before = new.object();
            frames.aim(cursor, 6);
            frames.at(live).collect(Request::Full);
            let (moved, index) = frames.element(cursor);
            assert!(moved.object() != before && index == 6);
        });
    });
}

#[test]
fn equal_maps_are_shared() {
    let mut code = Code::default();
    Example::new(&mut code);
    let one = code.map_statistics();
    (0..9).for_each(|_| _ = Example::new(&mut code));
    let ten = code.map_statistics();
    assert_eq!((one.sites, one.maps, ten.sites, ten.maps), (2, 2, 20, 2));
    assert_eq!((ten.bytes, ten.unshared_bytes), (one.bytes + 18 * 4, 10 * one.unshared_bytes));
}

#[track_caller]
fn assert_refused(reason: &str, misuse: impl FnOnce()) {
    let payload = catch_unwind(AssertUnwindSafe(misuse)).expect_err(reason);
    assert!(panic_message(&*payload).contains(reason), "{}", panic_message(&*payload));
}

#[test]
fn a_misused_frame_is_refused_and_leaves_the_heap_whole() {
    type Misuse = fn(&mut Frames<'_, '_>, Example, Example, Example);
    let misuses: [(&str, Misuse); 11] = [
        ("left it out", |frames, own, _, _| {
            frames.at(own.nothing_live);
            frames.local(own.array);
        }),
        ("has no value", |frames, own, _, _| {
            frames.set_number(own.overlay, 8);
            frames.local(own.array);
        }),
        ("map names a variable", |frames, own, _, _| {
            frames.set_number(own.overlay, 8);
            frames.at(own.all_live);
        }),
        ("has no value", |frames, own, _, _| {
            frames.set_local(own.array, frames.local(own.array));
            frames.element(own.cursor);
        }),
        ("map names a variable", |frames, own, _, _| {
            frames.call(own.all_live, own.method);
            frames.at(own.all_live);
        }),
        ("outside an array", |frames, own, _, _| {
            frames.advance(own.cursor, -4);
            let (array, index) = frames.element(own.cursor);
            frames.read(array, index);
        }),
        ("not of the top frame", |frames, _, sibling, _| frames.set_number(sibling.overlay, 8)),
        ("not in the method", |frames, _, _, foreign| _ = frames.at(foreign.all_live)),
        ("of other code", |frames, own, _, foreign| frames.call(own.all_live, foreign.method)),
        ("only at a site", |frames, own, _, _| frames.enter(own.method)),
        ("must be left at a site", |_, _, _, _| ()),
    ];
    let mut code = Code::default();
    let (own, sibling, foreign) =
        (Example::new(&mut code), Example::new(&mut code), Example::new(&mut Code::default()));
    let (code, heap) = (Arc::new(code), heap::<MarkCompact, NoBarrier>(Options::default()));
    for (reason, misuse) in misuses {
        heap.attach(|m| {
            assert_refused(reason, || {
                m.frames(&code, |frames| {
                    frames.enter(own.method);
                    own.fill(frames, 0);
                    misuse(frames, own, sibling, foreign);
                });
            });
            m.collect(Request::Full);
        });
    }
    heap.shut_down().unwrap();
}

#[test]
fn an_inconsistent_declaration_is_refused() {
    let code = &mut Code::default();
    let (own, sibling) = (Example::new(code), Example::new(code));
    let rival = code.local::<Cell>(own.method, 0);
    assert_refused("without its base", || _ = code.site(own.method, &[own.cursor.into()]));
    assert_refused("same slot", || _ = code.site(own.method, &[own.array.into(), rival.into()]));
    assert_refused("another method", || _ = code.site(own.method, &[sibling.array.into()]));
    assert_refused("outside a frame", || _ = code.number(own.method, 3));
    assert_refused("slot of its base", || _ = code.cursor(own.array, 0));
    assert_refused("at most 64 slots", || _ = code.method(65));
    assert_refused("at most 64 variables", || (0..64).for_each(|_| _ = code.number(own.method, 2)));
}
