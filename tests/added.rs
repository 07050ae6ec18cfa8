//! What is added from outside gets checks that can fail.

use gclab::Registry;
use gclab::cli::Checkable;
use gclab::conformance::check_added;
use gclab::extend::collector::*;
use gclab::extend::workload::{Barrier, Checksum, Driver, Mutator, Part, Plan, Workload, standard_settings};
use gclab::harness::lab::{Configuration, Lab};
use gclab::verify::{Bounds, Report, Verdict};

/// It never collects, unless it `FREES_ALL`.
struct Plain<const FREES_ALL: bool>;
/// The same, with a thread of its own.
struct Threaded;

struct Bumping<M: Memory>(BumpSpace<M>, Option<Arena<M>>);
struct Running<M: Memory>(BumpSpace<M>);

// SAFETY: it is broken on purpose, and runs only under models, which check every address.
unsafe impl<const FREES_ALL: bool> Collector for Plain<FREES_ALL> {
    const ABOUT: About = About { name: "mine", summary: "", settings: &[] };
    const COUNTERS: &[&str] = &[];

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        setup.barriers(Geometry::default());
        Box::new(Bumping(BumpSpace::new(setup.arena().whole()), FREES_ALL.then(|| setup.arena())))
    }
}

// SAFETY: it never frees memory.
unsafe impl Collector for Threaded {
    const ABOUT: About = Plain::<false>::ABOUT;
    const COUNTERS: &[&str] = &[];

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        setup.barriers(Geometry::default());
        Box::new(Running(BumpSpace::new(setup.arena().whole())))
    }
}

impl<M: Memory> Instance<M> for Bumping<M> {
    fn refill(
        &self,
        context: &Context<'_, M>,
        need: Need,
        buffers: &mut Vec<Buffer>,
    ) -> Result<(), OutOfMemory> {
        self.0.refill(context, need, buffers)
    }

    fn retire(&self, _: &[Buffer]) {}

    fn collect(&self, context: &Context<'_, M>, _: Request) {
        context.pause("full", |_| self.1.inspect(|arena| arena.freed(self.0.used())));
    }
}

impl<M: Memory> Instance<M> for Running<M> {
    fn refill(
        &self,
        context: &Context<'_, M>,
        need: Need,
        buffers: &mut Vec<Buffer>,
    ) -> Result<(), OutOfMemory> {
        self.0.refill(context, need, buffers)
    }

    fn retire(&self, _: &[Buffer]) {}

    fn collect(&self, _: &Context<'_, M>, _: Request) {}

    fn run(&self, _: &Context<'_, M>) {}
}

fn verify<C: Collector>() -> Report {
    let bounds = Bounds { max_scenarios: Some(5), ..Bounds::default() };
    let checks = Registry::default().collector::<C>().subjects().checks(&bounds);
    checks.iter().find(|check| check.name == "mine").unwrap().run(&())
}

#[test]
fn a_collector_is_safe_only_if_it_loses_nothing_and_has_no_unraced_thread() {
    assert_eq!(verify::<Plain<false>>().verdict, Verdict::Safe);
    assert_eq!(verify::<Plain<true>>().verdict, Verdict::Refuted);
    let Report { verdict, doubts, .. } = verify::<Threaded>();
    assert_eq!(verdict, Verdict::Inconclusive);
    assert!(doubts[0].contains("own thread"), "{doubts:?}");
}

/// It allocates in the upper half of the heap.
struct Upper;

// SAFETY: it never frees memory.
unsafe impl Collector for Upper {
    const ABOUT: About = About { name: "upper", ..Threaded::ABOUT };
    const COUNTERS: &[&str] = &[];

    fn build<M: Memory>(setup: &mut CollectorSetup<'_, '_, M>) -> Box<dyn Instance<M>> {
        setup.barriers(Geometry::default());
        let whole = setup.arena().whole();
        Box::new(BumpSpace::new(whole.split(whole.granules() / 2).1))
    }
}

/// Its checksum depends on where objects lie, and so on the collector.
struct Addresses;

impl Workload for Addresses {
    const ABOUT: About =
        About { name: "addresses", summary: "", settings: &standard_settings("", 100, 20_000) };
    type Shared = ();

    fn share<B: Barrier>(_: &mut Mutator<'_, B>, _: &Plan) {}

    fn run<B: Barrier>(m: &mut Mutator<'_, B>, (): &(), _: Part<'_>, mut driver: Driver<'_, B>) -> Checksum {
        let (operations, _) = (driver.counter("operations"), driver.counter("nothing"));
        operations.add(1_000_000);
        driver.operate(m, |m| {
            operations.add(1);
            m.alloc_scalars::<u64>(4).1.object().offset() as u64
        })
    }
}

#[test]
#[should_panic = "the checksum is not the one under"]
fn a_workload_must_give_one_checksum() {
    let collectors = Registry::default().collector::<Plain<false>>().collector::<Upper>();
    check_added(collectors.workload::<Addresses>());
}

#[test]
fn a_workloads_counter_covers_the_measured_operations_of_all_threads() {
    let suite = gclab::conformance::Suite::new(
        Registry::default().collector::<Plain<false>>().workload::<Addresses>(),
    );
    let configuration = Configuration {
        workload_options: Options::default().with("ops", 300).with("warmup", 60),
        threads: 3,
        ..suite.subjects()[0].configuration(suite.lab(), "addresses", 1 << 20)
    };
    let counters = Lab::invoke(suite.lab(), &configuration).unwrap().counters;
    assert_eq!((counters["operations"], counters["nothing"]), (300, 0));
}
