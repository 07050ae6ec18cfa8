//! One execution of a scenario: a real heap, real mutators and a real collector, on a model.

use std::any::Any;

use gclab_collectors::g1::GarbageFirst;
use gclab_collectors::parts::controller::{Abandoned, Cycle};
use gclab_collectors::parts::marker::Marker;
use gclab_collectors::parts::steps::Steps;
use gclab_collectors::{ConcurrentGenerations, mark_sweep};
use gclab_runtime::HeapConfig;
use gclab_runtime::address::{GRANULE, Object, Position};
use gclab_runtime::collector::{AnyCollector, Instance, Request};
use gclab_runtime::context::Context;
use gclab_runtime::memory::{Memory, Monitor};
use gclab_runtime::mutator::{Global, Nest};

use crate::engine::Engine;
use crate::explain::Note;
use crate::moving::Moving;
use crate::scenario::{Operation, Scenario};
use crate::stage::{Host, Overlap, SPREAD_BYTES, STEP_NAMES, Stage};
use crate::subject::{Actor, AnyHeap, NewHeap};
use crate::witness::Witness;

fn steps_of<M: Memory>(collector: &dyn Instance<M>) -> &dyn Steps<M> {
    let collector: &dyn Any = collector;
    let mark_sweep =
        collector.downcast_ref::<mark_sweep::Concurrent<M>>().map(|steps| steps as &dyn Steps<M>);
    let cms = || collector.downcast_ref::<ConcurrentGenerations<M>>().map(|steps| steps as &dyn Steps<M>);
    let g1 = || collector.downcast_ref::<GarbageFirst<M>>().map(|steps| steps as &dyn Steps<M>);
    mark_sweep.or_else(cms).or_else(g1).expect("the host marks concurrently")
}

/// One round of refinement, if the collector has that.
fn refine<M: Memory>(collector: &dyn Instance<M>, context: &Context<'_, M>) {
    (collector as &dyn Any).downcast_ref::<GarbageFirst<M>>().inspect(|g1| g1.refine(context));
}

/// A scenario on a stage. The engine `E` runs it on the memory `M`, which is `E` or a flawed wrapper.
pub struct Play<'a, M: Memory> {
    scenario: &'a Scenario,
    stage: &'a Stage,
    collector: AnyCollector<M>,
    config: HeapConfig,
    new_heap: NewHeap<M>,
}

impl<'a, M: Memory> Play<'a, M> {
    pub fn new(scenario: &'a Scenario, stage: &'a Stage, new_heap: NewHeap<M>) -> Self {
        Self { scenario, stage, collector: stage.host.collector(), config: stage.config(scenario), new_heap }
    }

    /// The heap checker panics if an object is lost.
    pub fn execute<E: Engine>(&self) -> Result<(), String> {
        E::count_paths(true);
        let heap = (self.new_heap)(&self.collector, &self.config).map_err(|refusal| refusal.to_string())?;
        let mut globals = Vec::new();
        heap.attach(&mut |builder| globals = self.build_heap::<E>(&*heap, builder));
        let residents = self.scenario.mutators.iter().filter(|program| !program.is_guest);
        attach_all(&*heap, residents.clone().count(), Vec::new(), &mut |actors| {
            for (actor, program) in actors.iter_mut().zip(residents.clone()) {
                program.holds.iter().for_each(|&object| actor.hold(&globals[object]));
            }
            globals.truncate(1);
            E::note(|| Note::Start.into());
            heap.as_collector(&mut |collector, context| {
                let mut side = CollectorSide { collector, context, cycle: None, marker: None };
                self.run::<E>(&*heap, &globals[0], actors, &mut side);
            });
        });
        Ok(())
    }

    /// Returns a global root for each object.
    fn build_heap<E: Engine>(&self, heap: &dyn AnyHeap<M>, builder: &mut dyn Actor) -> Vec<Global<Nest>> {
        let (objects, fields) = (&self.scenario.objects, self.scenario.fields());
        let has_generations = self.stage.host.has_generations();
        let is_young = |object: usize| has_generations && objects[object].is_young;
        // The builder's locals are numbered in the order of allocation: the old objects first.
        let mut order: Vec<_> = (0..objects.len()).collect();
        order.sort_by_key(|&object| is_young(object));
        if self.stage.host.relocates() {
            // Or the root's region would be emptied first, and make room for all the others.
            order.reverse();
        }
        let old = order.iter().filter(|&&object| !is_young(object)).count();
        for (local, &object) in order.iter().enumerate() {
            if self.stage.host.relocates() {
                self.allocate_identified(heap, builder, object);
                continue;
            }
            builder.perform(Operation::New(None), fields, &drop);
            if self.stage.is_spread {
                // Two, so that neither is humongous.
                (0..2).for_each(|_| builder.pad(SPREAD_BYTES / 2 - 16));
            }
            if has_generations && local + 1 == old {
                builder.collect(Request::Full);
                self.refine_alone(heap, builder);
            }
        }
        let local =
            |object| order.iter().position(|&other| other == object).expect("every object was allocated");
        if self.stage.is_second_cycle {
            rehearse::<E, M>(heap, builder, objects.len(), fields);
        }
        for (object, node) in objects.iter().enumerate() {
            for (field, target) in node.fields.iter().enumerate().filter(|(_, target)| target.is_some()) {
                builder.perform(Operation::Store((local(object), field), target.map(local)), fields, &drop);
            }
        }
        if self.stage.is_refined {
            self.refine_alone(heap, builder);
        }
        let share = |object| {
            note_name::<E>(builder.object(local(object)), || self.scenario.object_name(object));
            builder.share(local(object))
        };
        (0..objects.len()).map(share).collect()
    }

    /// Garbage comes first, so that compaction in place has something to do.
    fn allocate_identified(&self, heap: &dyn AnyHeap<M>, builder: &mut dyn Actor, identity: usize) {
        let pair_behind = self.stage.pair_behind.filter(|_| identity + 1 == self.scenario.objects.len());
        // Null and the header of the garbage take a granule each.
        builder.pad(pair_behind.map_or(0, |bytes| bytes - 2 * GRANULE));
        builder.perform(Operation::New(None), self.scenario.fields() + identity, &drop);
        if self.stage.is_spread && pair_behind.is_none() {
            builder.blocking(&mut || {
                heap.as_collector(&mut |collector, context| {
                    Moving::of(collector, context).iter().for_each(Moving::close_regions)
                });
            });
        }
    }

    fn refine_alone(&self, heap: &dyn AnyHeap<M>, builder: &mut dyn Actor) {
        if self.stage.host == Host::G1 {
            builder.blocking(&mut || heap.as_collector(&mut refine));
        }
    }

    fn run<'c, E: Engine>(
        &self,
        heap: &dyn AnyHeap<M>,
        root: &Global<Nest>,
        actors: &mut [&mut dyn Actor],
        side: &mut CollectorSide<'c, M>,
    ) {
        let (from, to, end) = match self.stage.overlap {
            Overlap::BeforePauses(_) | Overlap::Refinement | Overlap::Served | Overlap::Stretch(_) => {
                (0, 0, 0)
            }
            Overlap::BeforeLastThreadIsScanned => (1, 1, STEP_NAMES.len()),
            Overlap::Cycle { from, to } => (from, to, STEP_NAMES.len()),
        };
        let scanned_early = if self.stage.overlap == Overlap::BeforeLastThreadIsScanned {
            actors.len().saturating_sub(1)
        } else {
            0
        };
        let moving = Moving::of(side.collector, side.context);
        let witness = moving.is_some().then(|| Witness::new(self.scenario));
        let (moving, witness) = (moving.as_ref(), witness.as_ref());
        let stretch =
            if let Overlap::Stretch(stretch) = self.stage.overlap { moving.zip(Some(stretch)) } else { None };
        park(actors, &mut || {
            stretch.inspect(|(moving, stretch)| moving.approach::<E>(*stretch));
            moving.zip(self.room()).inspect(|(moving, room)| moving.leave_room(*room));
            (0..from).for_each(|step| side.step::<E>(step));
            (0..scanned_early).for_each(|mutator| side.scan_a_thread::<E>(mutator));
        });
        // Unless some thread may stop the others, one that has finished need not say so.
        let is_served = self.stage.overlap == Overlap::Served;
        let is_refining = self.stage.overlap == Overlap::Refinement;
        let may_pause = is_served
            || is_refining
            || stretch.is_some_and(|(_, stretch)| stretch.has_pauses)
            || self.room().is_some() && self.allocates()
            || (from..to).any(|step| step % 2 == 0 || step == 3 && self.stage.host == Host::G1)
            || self.scenario.operations().any(|step| step == Operation::Collect);
        let (collector, runners) = (side.collector, usize::from(!is_served) + self.scenario.mutators.len());
        let on_last = move || {
            if is_served {
                collector.shut_down()
            }
        };
        let finish = may_pause.then(|| FinishLine::<M> { running: Monitor::new(runners), on_last: &on_last });
        // A stall ends before its cycle does, whose next pause needs the mutators safe.
        let served =
            is_served.then(|| FinishLine::<M> { running: Monitor::new(runners + 1), on_last: &|| () });
        let cross = || finish.iter().chain(&served).for_each(FinishLine::cross);

        let cycle = stretch.map(|(moving, _)| moving.cycle());
        let mut residents = actors.iter_mut();
        let mut threads: Vec<Box<dyn FnMut() + '_>> = vec![Box::new(|| {
            if is_served {
                collector.run(side.context);
                return side.context.blocking(|| served.iter().for_each(FinishLine::cross));
            }
            if is_refining {
                E::note(|| Note::Phase("refinement".into()).into());
                refine(collector, side.context);
            }
            (from..to).for_each(|step| side.step::<E>(step));
            stretch
                .zip(cycle.as_ref())
                .inspect(|((moving, stretch), cycle)| moving.run_until::<E>(cycle, stretch.until));
            may_pause.then(|| side.context.blocking(cross));
        })];
        for (index, program) in self.scenario.mutators.iter().enumerate() {
            threads.push(match (!program.is_guest).then(|| residents.next()).flatten() {
                Some(actor) => Box::new(move || {
                    self.run_program::<E>(index, *actor, witness);
                    may_pause.then(|| actor.blocking(&mut || cross()));
                }),
                None => Box::new(move || {
                    heap.attach(&mut |actor| {
                        actor.hold(root);
                        self.run_program::<E>(index, actor, witness);
                        E::note(|| Note::Statement("exit".into()).into());
                    });
                    cross();
                }),
            });
        }
        E::concurrently(
            &mut threads.iter_mut().map(|thread| &mut **thread as &mut dyn FnMut()).collect::<Vec<_>>(),
        );
        drop(threads);

        park(actors, &mut || {
            (to..end).for_each(|step| side.step::<E>(step));
            moving.map_or_else(|| side.finish::<E>(self.stage), Moving::finish::<E>);
        });
        if let Some(witness) = witness {
            E::note(|| Note::Phase("a last look at every field".into()).into());
            E::count_paths(false);
            heap.attach(&mut |reader| {
                reader.hold(root);
                let residents = actors.iter_mut().map(|actor| &mut **actor as &mut dyn Actor);
                witness.judge(&mut residents.chain([reader as &mut dyn Actor]).collect::<Vec<_>>());
            });
        }
    }

    fn allocates(&self) -> bool {
        self.scenario.operations().any(|operation| matches!(operation, Operation::New(_)))
    }

    /// A mutator that stalls needs a collector that serves it.
    fn room(&self) -> Option<usize> {
        let would_hang =
            self.allocates() && self.stage.host == Host::Zgc && self.stage.overlap != Overlap::Served;
        self.stage.room.filter(|_| !would_hang)
    }

    fn run_program<E: Engine>(&self, mutator: usize, actor: &mut dyn Actor, witness: Option<&Witness<'_>>) {
        let program = &self.scenario.mutators[mutator];
        let forget_the_dead = |actor: &mut dyn Actor, locals, next: usize| {
            let is_live = |local| {
                program.keeps.contains(&local)
                    || program.operations[next..].iter().any(|later| later.uses(local))
            };
            (0..locals).filter(|&local| !is_live(local)).for_each(|local| actor.forget(local));
        };
        let mut locals = program.holds.len();
        for (index, &operation) in program.operations.iter().enumerate() {
            forget_the_dead(actor, locals, index);
            actor.poll();
            E::note(|| Note::Statement(self.scenario.statement(mutator, index)).into());
            if operation == Operation::Collect && self.stage.overlap == Overlap::Served {
                actor.collect(Request::Concurrent);
            } else {
                let name = || format!("new {}", self.scenario.local_name(mutator, locals));
                let on_birth = &|object| note_name::<E>(Some(object), name);
                match witness {
                    Some(witness) => witness.perform(mutator, index, actor, on_birth),
                    None => _ = actor.perform(operation, self.scenario.fields(), on_birth),
                }
            }
            locals += usize::from(operation.has_result());
        }
        forget_the_dead(actor, locals, program.operations.len());
    }
}

/// A cycle with no race. Before marking and after it, the builder passes every one of its `locals`
/// through every slot, and leaves them null.
fn rehearse<E: Engine, M: Memory>(
    heap: &dyn AnyHeap<M>,
    builder: &mut dyn Actor,
    locals: usize,
    fields: usize,
) {
    heap.as_collector(&mut |collector, context| {
        let mut side = CollectorSide { collector, context, cycle: None, marker: None };
        for step in 0..STEP_NAMES.len() {
            builder.blocking(&mut || side.step::<E>(step));
            for place in (0..locals)
                .flat_map(|holder| (0..fields).map(move |field| (holder, field)))
                .filter(|_| step < 2)
            {
                for value in (0..locals).map(Some).chain([None]) {
                    builder.perform(Operation::Store(place, value), fields, &drop);
                }
            }
        }
    });
}

fn note_name<E: Engine>(object: Option<Object>, name: impl FnOnce() -> String) {
    E::note(|| Note::Object(object.map_or(0, Position::offset), name()).into());
}

/// Attaches `count` more mutators, which under a model can share the calling thread.
fn attach_all<M: Memory>(
    heap: &dyn AnyHeap<M>,
    count: usize,
    mut attached: Vec<&mut dyn Actor>,
    work: &mut dyn FnMut(&mut [&mut dyn Actor]),
) {
    if count == 0 {
        return work(&mut attached);
    }
    heap.attach(&mut |actor| {
        let earlier = attached.iter_mut().map(|earlier| &mut **earlier as &mut dyn Actor);
        attach_all(heap, count - 1, earlier.chain([actor as &mut dyn Actor]).collect(), work);
    });
}

/// Runs `work` with all of `actors` in safe regions.
fn park(actors: &mut [&mut dyn Actor], work: &mut dyn FnMut()) {
    match actors.split_first_mut() {
        Some((first, others)) => first.blocking(&mut || park(others, work)),
        None => work(),
    }
}

/// Counts down the threads that are still at work.
struct FinishLine<'a, M: Memory> {
    running: M::Monitor<usize>,
    on_last: &'a dyn Fn(),
}

impl<M: Memory> FinishLine<'_, M> {
    fn cross(&self) {
        let mut has_counted = false;
        let is_last = self.running.wait(|running| {
            let is_first_try = !std::mem::replace(&mut has_counted, true);
            *running -= usize::from(is_first_try);
            (*running == 0).then_some(is_first_try)
        });
        if is_last {
            (self.on_last)();
            self.running.signal(|_| ());
        }
    }
}

struct CollectorSide<'c, M: Memory> {
    collector: &'c dyn Instance<M>,
    context: &'c Context<'c, M>,
    cycle: Option<Cycle<'c, M>>,
    /// Absent once the cycle has been abandoned.
    marker: Option<Marker<M>>,
}

impl<M: Memory> CollectorSide<'_, M> {
    fn step<E: Engine>(&mut self, step: usize) {
        let steps = steps_of(self.collector);
        let cycle = self.cycle.get_or_insert_with(|| steps.controller().cycle(self.context));
        E::note(|| Note::Phase(STEP_NAMES[step].into()).into());
        let outcome = cycle.check().and_then(|()| match (step, &mut self.marker) {
            (0, marker) => steps.initial_mark(cycle).map(|begun| *marker = Some(begun)),
            (_, None) => Err(Abandoned),
            (1, Some(marker)) => steps.concurrent_mark(cycle, marker),
            (2, Some(marker)) => steps.pause_remark(cycle, marker),
            (_, Some(_)) => steps.reclaim(cycle),
        });
        if outcome.is_err() {
            self.marker = None;
        }
    }

    /// Threads are scanned in the order in which they attached.
    fn scan_a_thread<E: Engine>(&mut self, mutator: usize) {
        E::note(|| Note::Phase(format!("root scan of mutator {}", mutator + 1)).into());
        if let (Some(cycle), Some(marker)) = (&self.cycle, &mut self.marker) {
            steps_of(self.collector).marking().scan_a_thread(cycle, marker).expect("no mutator has run yet");
        }
    }

    /// Ends with pauses, around which the heap checker looks at everything.
    fn finish<E: Engine>(&self, stage: &Stage) {
        let requests = match stage.overlap {
            Overlap::BeforePauses(requests) => requests.to_vec(),
            _ => stage.host.has_generations().then_some(Request::Young).into_iter().collect(),
        };
        for &request in &requests {
            E::note(|| Note::Phase(format!("{request:?} collection").to_lowercase()).into());
            self.collector.collect(self.context, request);
        }
        if requests.is_empty() {
            self.context.pause("last look", |_| ());
        }
        if let Host::Added(_) = stage.host {
            // These return at once now, and show whether the collector has threads that nothing has raced.
            self.collector.shut_down();
            self.collector.run(self.context);
            self.collector.run_second(self.context);
        }
    }
}
