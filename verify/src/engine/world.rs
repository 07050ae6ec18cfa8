//! What one OS thread knows of the exploration that it is running: budget, verdict, log and findings.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::request::{Caller, RealCell};
use super::{Exploration, Kind, Limits, Outcome, Place, Site, Step, fiber};

thread_local! {
    static WORLD: RefCell<World> = RefCell::default();
    static EXPLORING: Cell<bool> = const { Cell::new(false) };
    /// The steps left, kept here instead of in the world while accesses can go straight to real memory.
    static DIRECT_STEPS: Cell<u64> = const { Cell::new(0) };
}

/// Why an execution ended early.
#[derive(Clone, PartialEq, Eq)]
pub enum Stop {
    Failed(String),
    Incomplete(String),
}

/// The execution is over. If that is early, the world holds the reason.
pub struct Stopped;

/// How an operation is carried out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// On real memory, because there is one thread.
    Alone,
    /// By the engine.
    Engine,
    /// On real memory, without blocking: there is no execution, or it is over.
    Bypass,
}

/// A byte that real memory holds as `left` but a model as `owed`. It may have been freed, so it is put
/// right only when it is next accessed.
pub struct Debt {
    pub address: usize,
    pub left: u8,
    pub owed: u8,
}

#[derive(Default)]
pub struct World {
    pub thread: usize,
    limits: Limits,
    executions: u64,
    steps_left: u64,
    concurrent: bool,
    stop: Option<Stop>,
    log: Option<Vec<Step>>,
    mappings: Vec<(&'static str, Range<usize>)>,
    monitors: Vec<u64>,
    /// Present while a lone thread needs no engine for its monitors: those that it is in.
    pub entered_alone: Option<Vec<(usize, Caller)>>,
    debts: Vec<Debt>,
    /// Keyed by the address of the location, which is quicker to hash than its file name.
    sites: FxHashMap<(usize, Kind, u8), Site>,
    coverage: BTreeMap<&'static str, bool>,
    /// Paths that run in this part of an execution prove nothing.
    pub is_past_coverage: bool,
}

#[inline]
pub fn with<R>(action: impl FnOnce(&mut World) -> R) -> R {
    WORLD.with_borrow_mut(action)
}

pub fn is_exploring() -> bool {
    EXPLORING.get()
}

/// Spends a step, if an access needs nothing else from the model.
#[inline(always)]
pub fn go_direct() -> bool {
    let left = DIRECT_STEPS.get();
    DIRECT_STEPS.set(left.saturating_sub(1));
    left > 0
}

/// Spends a step, and says how to take it.
#[inline]
pub fn route() -> Route {
    loop {
        match with(World::spend_step) {
            Some(route) => return route,
            None => fiber::give_up(),
        }
    }
}

/// Ends the execution, unless it has ended already.
pub fn stop(stop: Stop) -> Stopped {
    with(|world| world.halt(stop));
    Stopped
}

pub fn incomplete(reason: impl Into<String>) -> Stopped {
    stop(Stop::Incomplete(reason.into()))
}

/// Finds a failure again with `replay`, which keeps a log this time.
pub fn explain(replay: impl FnOnce()) {
    let Some(Stop::Failed(first)) = with(|world| world.stop.clone()) else { return };
    replay();
    if !with(|world| matches!(world.stop, Some(Stop::Failed(_)))) {
        with(|world| world.begin_execution(false));
        incomplete(format!("a replay diverged, and did not repeat this failure: {first}"));
    }
}

pub fn check() -> Result<(), Stopped> {
    if with(|world| world.stop.is_some()) { Err(Stopped) } else { Ok(()) }
}

/// Runs an engine's `search` of `execution` in a fresh world, and reports what it left there.
pub fn explore(
    limits: &Limits,
    mut execution: impl FnMut() -> Result<(), String>,
    search: fn(&Limits, fiber::Job),
) -> Exploration {
    assert!(!is_exploring(), "explorations cannot nest");
    with(|world| *world = World { limits: *limits, ..World::default() });
    if std::thread::panicking() {
        incomplete("this OS thread is unwinding, perhaps in an earlier execution's blocked destructor");
    } else {
        fiber::install_panic_hook();
        let mut root = || execution().unwrap_or_else(|message| _ = stop(Stop::Failed(message)));
        EXPLORING.set(true);
        // SAFETY: a search runs one execution at a time, and none after it returns.
        search(limits, unsafe { fiber::Job::new(&mut root) });
        EXPLORING.set(false);
    }
    DIRECT_STEPS.set(0);
    WORLD.take().report()
}

impl World {
    /// Counts an execution against the budget.
    pub fn count_execution(&mut self) -> Result<(), Stopped> {
        if self.executions == self.limits.max_executions {
            self.halt(Stop::Incomplete(format!("the budget of {} executions is spent", self.executions)));
            return Err(Stopped);
        }
        self.executions += 1;
        Ok(())
    }

    pub fn begin_execution(&mut self, logging: bool) {
        let mut log = self.log.take().unwrap_or_default();
        log.clear();
        self.log = logging.then_some(log);
        self.stop = None;
        self.monitors.clear();
        self.entered_alone = Some(Vec::new());
        self.debts.clear();
        DIRECT_STEPS.set(0);
        self.steps_left = self.limits.max_steps;
        self.set_concurrent(false);
    }

    /// Forgets a failure, to find it again with a log.
    pub fn start_over(&mut self) {
        self.executions = 0;
        self.begin_execution(false);
    }

    fn halt(&mut self, stop: Stop) {
        if self.stop.is_none() {
            self.stop = Some(stop);
            // Cleanup gets a budget of its own.
            DIRECT_STEPS.set(0);
            self.steps_left = self.limits.max_steps;
        }
    }

    pub fn set_concurrent(&mut self, concurrent: bool) {
        self.concurrent = concurrent;
        self.steps_left += DIRECT_STEPS.take();
        if !concurrent && self.log.is_none() && self.debts.is_empty() && self.stop.is_none() {
            DIRECT_STEPS.set(std::mem::take(&mut self.steps_left));
        }
    }

    pub fn steps_left(&self) -> u64 {
        self.steps_left + DIRECT_STEPS.get()
    }

    #[inline]
    fn spend_step(&mut self) -> Option<Route> {
        if !is_exploring() {
            return Some(Route::Bypass);
        }
        if std::thread::panicking() {
            // `resume_unwind` runs no hook, so this may be the first sign of it.
            self.halt(Stop::Failed("a thread unwound".into()));
        }
        if self.steps_left > 0 {
            self.steps_left -= 1;
        } else if !go_direct() {
            let limit = self.limits.max_steps;
            self.halt(Stop::Incomplete(format!("an execution took more than {limit} steps")));
            self.steps_left = limit.max(1);
            return None;
        }
        Some(match (&self.stop, self.concurrent) {
            (Some(_), _) => Route::Bypass,
            (None, true) => Route::Engine,
            (None, false) => Route::Alone,
        })
    }

    pub fn is_logging(&self) -> bool {
        self.log.is_some() && self.stop.is_none()
    }

    /// Logs a step of the current thread.
    #[inline]
    pub fn log(&mut self, step: impl FnOnce() -> Step) {
        if let (Some(log), None) = (&mut self.log, &self.stop) {
            log.push(Step { thread: self.thread, ..step() });
        }
    }

    /// Lists a site, and says whether it is the one to weaken.
    pub fn visit(&mut self, site: Site) -> bool {
        self.sites
            .entry((std::ptr::from_ref(site.location).addr(), site.kind, site.order as u8))
            .or_insert(site);
        self.limits.weaken == Some(site)
    }

    pub fn cover(&mut self, path: &'static str, ran: bool) {
        if self.stop.is_none() && !self.is_past_coverage {
            *self.coverage.entry(path).or_default() |= ran;
        }
    }

    pub fn map(&mut self, name: &'static str, addresses: Range<usize>) {
        self.debts.retain(|debt| !addresses.contains(&debt.address));
        self.mappings.push((name, addresses));
    }

    pub fn unmap(&mut self, base: usize) {
        self.mappings.retain(|(_, addresses)| addresses.start != base);
    }

    #[inline]
    pub fn place(&self, address: usize) -> Place {
        match self.mappings.iter().find(|(_, addresses)| addresses.contains(&address)) {
            Some((name, addresses)) => Place::Mapped { name, offset: address - addresses.start },
            None => Place::Anonymous(address),
        }
    }

    pub fn monitor_number(&mut self, identity: u64) -> usize {
        number(&mut self.monitors, identity)
    }

    /// Enters or leaves a monitor, if that cannot block or wake any thread. Returns whether it did.
    #[inline]
    pub fn pass_alone(&mut self, monitor: usize, kind: Kind, caller: Caller) -> bool {
        let Some(entered) = &mut self.entered_alone else { return false };
        match kind {
            Kind::Lock if entered.iter().all(|&(other, _)| other != monitor) => {
                entered.push((monitor, caller))
            }
            Kind::Unlock | Kind::Signal => _ = entered.pop(),
            _ => return false,
        }
        true
    }

    pub fn owe(&mut self, debt: Debt) {
        self.debts.push(debt);
    }

    /// Pays the debts on a cell, unless it has been overwritten from outside the model.
    ///
    /// # Safety
    /// The cell must not have been freed.
    #[inline]
    pub unsafe fn settle(&mut self, cell: RealCell) {
        if self.debts.is_empty() {
            return;
        }
        let addresses = cell.address..cell.address + cell.bytes;
        let due: Vec<_> = self.debts.extract_if(.., |debt| addresses.contains(&debt.address)).collect();
        let byte = |debt: &Debt| RealCell { address: debt.address, bytes: 1 };
        // SAFETY: each byte lies in the cell.
        unsafe {
            if due.iter().all(|debt| byte(debt).read() == debt.left.into()) {
                due.iter().for_each(|debt| byte(debt).write(debt.owed.into()));
            }
        }
        self.set_concurrent(self.concurrent);
    }

    fn report(self) -> Exploration {
        let outcome = match self.stop {
            None => Outcome::Complete,
            Some(Stop::Incomplete(reason)) => Outcome::Incomplete { reason },
            Some(Stop::Failed(message)) => {
                let (mut steps, mut addresses) = (self.log.unwrap_or_default(), Vec::new());
                for step in &mut steps {
                    if let Place::Anonymous(address) = &mut step.place {
                        *address = number(&mut addresses, *address);
                    }
                }
                Outcome::Failed { message, steps }
            }
        };
        let sites = self.sites.into_values().collect();
        Exploration { executions: self.executions, outcome, sites, coverage: self.coverage }
    }
}

/// Numbers items in order of appearance.
pub fn number<T: PartialEq>(seen: &mut Vec<T>, item: T) -> usize {
    seen.iter().position(|other| *other == item).unwrap_or_else(|| {
        seen.push(item);
        seen.len() - 1
    })
}
