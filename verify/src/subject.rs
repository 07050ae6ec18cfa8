//! A barrier set under a model, with its type erased so that the rest of the checker is compiled once.

use gclab_runtime::address::Object;
use gclab_runtime::collector::{AnyCollector, Instance, Request};
use gclab_runtime::context::Context;
use gclab_runtime::memory::Memory;
use gclab_runtime::mutator::{Array, Global, Nest, Ref, Root, Scalars};
use gclab_runtime::plugin::{About, Refusal};
use gclab_runtime::roles::Contract;
use gclab_runtime::{Barrier, Heap, HeapConfig, Mutator};

use crate::engine::{Loom, Tso};
use crate::scenario::{Local, Operation, Value};

pub(crate) type NewHeap<M> = fn(&AnyCollector<M>, &HeapConfig) -> Result<Box<dyn AnyHeap<M>>, Refusal>;

/// A barrier set that can be checked.
#[derive(Clone)]
pub struct Subject {
    pub(crate) contract: Contract,
    pub(crate) parts: Vec<About>,
    pub(crate) on_tso: NewHeap<Tso>,
    pub(crate) on_loom: NewHeap<Loom>,
}

impl Subject {
    /// The very code of `B`, compiled for both engines.
    pub fn of<B: Barrier>() -> Self {
        Self {
            contract: B::CONTRACT,
            parts: B::parts().into_iter().map(|(_, about)| about).collect(),
            on_tso: new_heap::<B::On<Tso>>,
            on_loom: new_heap::<B::On<Loom>>,
        }
    }

    pub(crate) fn name(&self) -> String {
        self.parts.iter().map(|about| about.name).collect::<Vec<_>>().join(" + ")
    }
}

pub(crate) fn new_heap<B: Barrier>(
    collector: &AnyCollector<B::Memory>,
    config: &HeapConfig,
) -> Result<Box<dyn AnyHeap<B::Memory>>, Refusal> {
    Ok(Box::new(Heap::<B>::new(collector, config)?))
}

/// The collector's own thread.
pub(crate) type CollectorWork<'a, M> = dyn FnMut(&dyn Instance<M>, &Context<'_, M>) + 'a;

pub(crate) trait AnyHeap<M: Memory> {
    fn attach(&self, work: &mut dyn FnMut(&mut dyn Actor));
    fn as_collector(&self, work: &mut CollectorWork<'_, M>);
}

impl<B: Barrier> AnyHeap<B::Memory> for Heap<B> {
    fn attach(&self, work: &mut dyn FnMut(&mut dyn Actor)) {
        self.attach(|m| work(&mut Locals { m, locals: Vec::new(), shared: Vec::new(), padding: Vec::new() }));
    }

    fn as_collector(&self, work: &mut CollectorWork<'_, B::Memory>) {
        // SAFETY: the checker only calls the collector's own steps, and a model checks every address.
        unsafe { self.as_collector(work) }
    }
}

/// A mutator with numbered locals.
pub(crate) trait Actor {
    /// Adds a local for the result, if there is one. New objects have `fields` fields. Returns whether it
    /// was a compare-and-swap that succeeded.
    fn perform(&mut self, operation: Operation, fields: usize, on_birth: &dyn Fn(Object)) -> bool;
    fn locals(&self) -> usize;
    fn length(&self, local: Local) -> Option<usize>;
    /// Adds a local that holds a global root's object.
    fn hold(&mut self, global: &Global<Nest>);
    fn share(&self, local: Local) -> Global<Nest>;
    fn object(&self, local: Local) -> Option<Object>;
    fn forget(&mut self, local: Local);
    /// Allocates that many bytes, headers aside, which live until the mutator exits.
    fn pad(&mut self, bytes: usize);
    fn collect(&mut self, request: Request);
    fn poll(&mut self);
    fn blocking(&mut self, wait: &mut dyn FnMut());
}

struct Locals<'a, 'h, B: Barrier> {
    m: &'a mut Mutator<'h, B>,
    locals: Vec<Root<'h, Nest>>,
    shared: Vec<Global<Nest>>,
    padding: Vec<Root<'h, Scalars<u32>>>,
}

impl<B: Barrier> Locals<'_, '_, B> {
    fn value(&self, value: Value) -> Option<Ref<'_, Nest>> {
        value.and_then(|local| self.m.try_get(&self.locals[local]))
    }

    fn array(&self, local: Local) -> Option<Ref<'_, Array<Nest>>> {
        self.value(Some(local)).map(Ref::into)
    }

    /// Returns the result, if the operation has one and its operands are not null.
    fn access(&self, operation: Operation, fields: usize) -> Option<Ref<'_, Nest>> {
        let m = &*self.m;
        match operation {
            Operation::Load((holder, field)) => return m.load(self.array(holder)?, field),
            Operation::Swap((holder, field), value) => {
                return m.swap(self.array(holder)?, field, self.value(value));
            }
            Operation::Store((holder, field), value) => {
                m.store(self.array(holder)?, field, self.value(value))
            }
            Operation::Copy(from, to) => m.copy(self.array(from)?, 0..fields, self.array(to)?, 0),
            _ => unreachable!("`perform` does the others"),
        }
        None
    }
}

impl<B: Barrier> Actor for Locals<'_, '_, B> {
    fn perform(&mut self, operation: Operation, fields: usize, on_birth: &dyn Fn(Object)) -> bool {
        match operation {
            Operation::CompareAndSwap((holder, field), expected, value) => {
                let swaps =
                    |array| self.m.compare_and_swap(array, field, self.value(expected), self.value(value));
                return self.array(holder).is_some_and(swaps);
            }
            Operation::New(first) => {
                let (m, fresh) = self.m.alloc_array::<Nest>(fields);
                on_birth(fresh.object());
                let first = first.and_then(|local| m.try_get(&self.locals[local]));
                self.locals.push(m.root(Ref::<Nest>::from(fresh.link(0, first).publish())));
            }
            Operation::Share(local) => {
                self.shared.extend(self.value(Some(local)).map(|value| self.m.share(value)))
            }
            Operation::Collect => self.m.collect(Request::Young),
            _ => {
                let result = self.m.root(self.access(operation, fields));
                self.locals.extend(operation.has_result().then_some(result));
            }
        }
        false
    }

    fn locals(&self) -> usize {
        self.locals.len()
    }

    fn length(&self, local: Local) -> Option<usize> {
        self.array(local).map(|array| self.m.length(array))
    }

    fn hold(&mut self, global: &Global<Nest>) {
        self.locals.push(self.m.root(self.m.shared(global)));
    }

    fn share(&self, local: Local) -> Global<Nest> {
        self.m.share(self.m.get(&self.locals[local]))
    }

    fn object(&self, local: Local) -> Option<Object> {
        self.value(Some(local)).map(Ref::object)
    }

    fn forget(&mut self, local: Local) {
        self.m.set(&self.locals[local], None);
    }

    fn pad(&mut self, bytes: usize) {
        self.padding.push(self.m.alloc_scalars(bytes / 4).1.into_root());
    }

    fn collect(&mut self, request: Request) {
        self.m.collect(request);
    }

    fn poll(&mut self) {
        self.m.poll();
    }

    fn blocking(&mut self, wait: &mut dyn FnMut()) {
        struct OnThisThread<'a>(&'a mut dyn FnMut());
        // SAFETY: `blocking` runs the closure on the calling thread. Its bound is there to keep this
        // mutator's roots out, and those are behind `self`, which the closure cannot borrow.
        unsafe impl Send for OnThisThread<'_> {}
        let wait = OnThisThread(wait);
        self.m.blocking(move || { wait }.0());
    }
}
