//! The engine that runs on loom, the only one that sees orderings too weak for ARM.
//!
//! The code under test never calls loom. Each model thread has a loom thread as its proxy, which makes the
//! loom calls for it. So loom's panics never unwind that code, nor does that code's unwinding reach loom.

mod proxy;
mod words;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use ::loom::model::Builder;

use super::fiber::{self, Job};
use super::threads::{self, Threads};
use super::{Engine, Exploration, Limits, Model, world};

/// loom's approximation of C11, within a bound on preemptions.
pub type Loom = Model<Proxies>;

#[derive(Clone, Copy, Debug)]
pub struct Proxies;

impl Engine for Loom {
    const NAME: &'static str = "loom";

    fn explore(limits: &Limits, execution: impl FnMut() -> Result<(), String>) -> Exploration {
        world::explore(limits, execution, explore)
    }
}

/// loom counts a thread's operations in 16 bits, and a request takes a few.
const MAX_REQUESTS: usize = 10_000;

/// What has to be settled before an execution begins. It is guessed, and the search starts again with more
/// whenever an execution needs it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Supplies {
    words: usize,
    mutexes: usize,
    three_threads: bool,
}

/// One run of loom's search.
struct Attempt {
    root: Job,
    is_logged: bool,
    threads: RefCell<Threads>,
    supplies: Supplies,
    needed: Cell<Supplies>,
}

thread_local! {
    /// loom wants a closure that is `Send`, though it runs it on this thread.
    static ATTEMPT: RefCell<Option<Rc<Attempt>>> = const { RefCell::new(None) };
}

fn explore(limits: &Limits, root: Job) {
    let supplies = search(limits, root, Supplies { words: 16, mutexes: 8, three_threads: false }, false);
    // loom cannot be asked to repeat one execution.
    world::explain(|| {
        world::with(|world| world.start_over());
        search(limits, root, supplies, true);
    });
}

/// Returns the supplies that were enough.
fn search(limits: &Limits, root: Job, mut supplies: Supplies, is_logged: bool) -> Supplies {
    loop {
        let threads = Threads::new(::loom::MAX_THREADS).into();
        let attempt = Rc::new(Attempt { root, is_logged, threads, supplies, needed: supplies.into() });
        ATTEMPT.set(Some(attempt.clone()));
        threads::guard_engine(|| builder(limits, supplies).check(execute));
        ATTEMPT.set(None);
        attempt.threads.borrow_mut().abandon();
        if attempt.needed.get() == supplies {
            return supplies;
        }
        supplies = attempt.needed.get();
        world::with(|world| world.begin_execution(false));
    }
}

/// Sets every field, because loom fills them from `LOOM_*`. Its own budgets would return as if they had passed.
fn builder(limits: &Limits, supplies: Supplies) -> Builder {
    let mut builder = Builder::new();
    builder.max_threads = ::loom::MAX_THREADS;
    builder.max_branches = 8 * MAX_REQUESTS;
    builder.max_permutations = None;
    builder.max_duration = None;
    // At its bound loom tries no other thread even when the running one has ended or blocked, which is no
    // preemption. Among three threads that loses schedules within the bound, so it gets one more.
    let extra = u8::from(supplies.three_threads);
    builder.preemption_bound = limits.preemptions.map(|bound| bound.saturating_add(extra).into());
    builder.checkpoint_file = None;
    builder.checkpoint_interval = usize::MAX;
    builder.expect_explicit_explore = false;
    builder.location = false;
    builder.log = false;
    builder
}

fn execute() {
    // Unwinding is the only way out of loom's search. Between executions it has no other threads to leak.
    if world::check().and_then(|()| world::with(|world| world.count_execution())).is_err() {
        fiber::unwind();
    }
    let attempt = ATTEMPT.with_borrow(Clone::clone).expect("loom runs inside `explore`");
    attempt.threads.borrow_mut().begin(attempt.root, attempt.is_logged);
    proxy::run(attempt);
}
