//! Model threads as coroutines, and how they panic and unwind.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;
use std::sync::Once;

use corosensei::stack::DefaultStack;
use corosensei::{Coroutine, Yielder};

use super::request::{Reply, Request};
use super::world::{self, Stop};

thread_local! {
    /// The way out of the fiber that is running, if one is.
    static YIELDER: Cell<Option<NonNull<Yielder<Reply, Request>>>> = const { Cell::new(None) };
    /// Mapping a stack costs more than a whole execution.
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

/// A thread's closure, with its lifetime erased.
#[derive(Clone, Copy)]
pub struct Job(NonNull<dyn FnMut()>);

impl Job {
    /// # Safety
    /// The closure must stay borrowed until no fiber made from the job will run again, and only one
    /// such fiber may be unfinished at a time.
    pub unsafe fn new<'a>(closure: &mut (dyn FnMut() + 'a)) -> Self {
        // SAFETY: only the lifetime changes, and the caller answers for that.
        Self(unsafe {
            std::mem::transmute::<NonNull<dyn FnMut() + 'a>, NonNull<dyn FnMut()>>(closure.into())
        })
    }
}

pub struct Fiber(Coroutine<Reply, Request, ()>);

impl Fiber {
    pub fn new(Job(mut closure): Job) -> Self {
        let stack = SPARE_STACKS.with_borrow_mut(Vec::pop).unwrap_or_default();
        Self(Coroutine::with_stack(stack, move |yielder, reply: Reply| {
            YIELDER.set(Some(yielder.into()));
            if !reply.abandon {
                // SAFETY: promised to `Job::new`.
                run_caught(unsafe { closure.as_mut() });
            }
        }))
    }

    /// Runs the thread up to its next request.
    #[inline]
    pub fn resume(&mut self, reply: Reply) -> Request {
        let request = self.0.resume(reply).as_yield().unwrap_or(Request::Exit);
        YIELDER.set(None);
        request
    }

    /// Keeps a finished thread's stack for the next. An unfinished one could not be unwound, and leaks.
    pub fn recycle(self) {
        if self.0.done() {
            SPARE_STACKS.with_borrow_mut(|stacks| stacks.push(self.0.into_stack()));
        } else {
            std::mem::forget(self);
        }
    }
}

/// Hands a request to the engine and waits for the reply.
#[inline]
pub fn suspend(request: Request) -> Reply {
    let yielder = YIELDER.get().expect("only a thread inside `Engine::explore` can wait for another");
    // SAFETY: it is set only while its fiber runs, and lives on that fiber's stack.
    let reply = unsafe { yielder.as_ref() }.suspend(request);
    YIELDER.set(Some(yielder));
    reply
}

/// As [`suspend`], but unwinds if the execution ended meanwhile.
#[inline]
pub fn ask(request: Request) -> Reply {
    let reply = suspend(request);
    if reply.abandon {
        unwind();
    }
    reply
}

/// Leaves an execution that is over. Unlike a panic, this runs no hook.
pub fn unwind() -> ! {
    panic::resume_unwind(Box::new("the execution was abandoned"))
}

/// For a thread that cannot go on in an execution that is over. Unwinding out of a destructor that
/// itself runs during unwinding would abort, so there it lets the others go first, and returns.
pub fn give_up() {
    if !std::thread::panicking() {
        unwind();
    }
    suspend(Request::Stall);
}

/// Runs a thread's closure. If it unwinds, the execution has failed or was over already.
pub fn run_caught(closure: &mut dyn FnMut()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(closure)) {
        world::stop(Stop::Failed(format!("panicked: {}", message(&*payload))));
    }
}

pub fn message(payload: &dyn Any) -> &str {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message")
}

/// Makes a model thread's panic end the execution at once, before any cleanup runs, and print nothing.
/// Panics outside an exploration go to the previous hook.
pub fn install_panic_hook() {
    static INSTALLED: Once = Once::new();
    INSTALLED.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if YIELDER.get().is_some() {
                let at = info.location().map(|location| format!(" at {location}")).unwrap_or_default();
                world::stop(Stop::Failed(format!("panicked{at}: {}", message(info.payload()))));
            } else if !world::is_exploring() {
                previous(info);
            }
        }));
    });
}
