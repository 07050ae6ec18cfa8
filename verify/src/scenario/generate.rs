//! Every small heap with every short program.
//!
//! Whatever is left out can lose no object that something else in the set does not:
//! - Heaps are numbered breadth-first, which gives one of each up to isomorphism.
//! - A load or allocation whose result is never used or kept adds nothing to a shorter program.
//! - At most one local is kept to the end. An object that is lost hangs from a single root, and
//!   further roots could only save it.
//! - A lone mutator's values are known, so it never loads null or what it already has, and keeps
//!   nothing that the global root reaches. Of the ways for a compare-and-swap to fail it tries one.

use std::ops::ControlFlow::{self, Continue};

use super::{Local, Node, Operation, Place, Program, Scenario, Value};

/// Which operations a set has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kinds {
    LoadsAndStores,
    /// Without the stores of a lone mutator that leave a slot as it was.
    LoadsAndChanges,
    /// Loads and copies.
    Copies,
    /// Loads, stores and allocation.
    Allocation,
    /// Also swap, compare-and-swap and copy.
    All,
}

/// Whether one operation asks for a collection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    Never,
    Anywhere,
    /// One more operation, at the end of the first program.
    Last,
}

/// The bounds of a set of scenarios.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Shape {
    pub objects: usize,
    pub fields: usize,
    /// The most operations of each mutator.
    pub operations: Vec<usize>,
    pub kinds: Kinds,
    /// Each object is old or young.
    pub generations: bool,
    pub collection: Collection,
    /// The last mutator attaches and exits.
    pub guest: bool,
    /// Roots are scanned while programs run. So the last mutator may start with an object that no
    /// other can reach, may make global roots, and may load again what it has let go.
    pub moving_roots: bool,
}

impl Shape {
    pub fn new(objects: usize, fields: usize, operations: &[usize], kinds: Kinds) -> Self {
        let operations = operations.to_vec();
        Self {
            objects,
            fields,
            operations,
            kinds,
            generations: false,
            collection: Collection::Never,
            guest: false,
            moving_roots: false,
        }
    }

    /// Calls `visit` with each scenario, until it breaks.
    pub fn for_each(&self, visit: &mut dyn FnMut(&Scenario) -> ControlFlow<()>) -> ControlFlow<()> {
        let mut scenario = Scenario::default();
        scenario.objects.push(self.empty_node());
        Generator { shape: self, scenario, private: None, visit }.fill_heap(0)
    }

    fn empty_node(&self) -> Node {
        Node { fields: vec![None; self.fields], ..Node::default() }
    }
}

impl std::fmt::Display for Shape {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let operations: Vec<_> = self.operations.iter().map(usize::to_string).collect();
        let kinds = match self.kinds {
            _ if operations.is_empty() => return write!(out, "{}:{}:0", self.objects, self.fields),
            Kinds::LoadsAndStores => "loads and stores",
            Kinds::LoadsAndChanges => "loads, and stores that change a slot",
            Kinds::Copies => "loads and copies",
            Kinds::Allocation => "loads, stores and allocation",
            Kinds::All => "all operations",
        };
        write!(out, "{}:{}:{} {kinds}", self.objects, self.fields, operations.join("+"))?;
        let extras = [
            (self.generations, "old and young"),
            (self.collection == Collection::Anywhere, "a collection"),
            (self.collection == Collection::Last, "then `collect`"),
            (self.guest, "a guest thread"),
        ];
        extras.iter().filter(|(is_on, _)| *is_on).try_for_each(|(_, extra)| write!(out, ", {extra}"))
    }
}

struct Generator<'a> {
    shape: &'a Shape,
    scenario: Scenario,
    /// The object that only the last mutator holds.
    private: Option<usize>,
    visit: &'a mut dyn FnMut(&Scenario) -> ControlFlow<()>,
}

impl Generator<'_> {
    /// Gives slot number `slot`, counted over all objects, each value that it can have.
    fn fill_heap(&mut self, slot: usize) -> ControlFlow<()> {
        let (count, fields) = (self.scenario.objects.len(), self.shape.fields);
        let has_room = count < self.shape.objects;
        if slot == count * fields {
            self.assign_ages()?;
            if self.shape.moving_roots && self.private.is_none() && has_room {
                self.private = Some(count);
                self.with_new_object(|generator| generator.fill_heap(slot))?;
                self.private = None;
            }
            return Continue(());
        }
        for target in values(count + usize::from(has_room)) {
            self.scenario.objects[slot / fields].fields[slot % fields] = target;
            if target == Some(count) {
                self.with_new_object(|generator| generator.fill_heap(slot + 1))?;
            } else {
                self.fill_heap(slot + 1)?;
            }
        }
        Continue(())
    }

    fn with_new_object(&mut self, next: impl FnOnce(&mut Self) -> ControlFlow<()>) -> ControlFlow<()> {
        self.scenario.objects.push(self.shape.empty_node());
        next(self)?;
        self.scenario.objects.pop();
        Continue(())
    }

    fn assign_ages(&mut self) -> ControlFlow<()> {
        for young in 0..if self.shape.generations { 1 << self.scenario.objects.len() } else { 1 } {
            self.scenario
                .objects
                .iter_mut()
                .enumerate()
                .for_each(|(index, node)| node.is_young = young >> index & 1 == 1);
            self.add_mutator()?;
        }
        Continue(())
    }

    fn add_mutator(&mut self) -> ControlFlow<()> {
        let (index, count) = (self.scenario.mutators.len(), self.shape.operations.len());
        if index == count {
            if self.shape.collection != Collection::Last || count == 0 {
                return (self.visit)(&self.scenario);
            }
            let mut scenario = self.scenario.clone();
            scenario.mutators[0].operations.push(Operation::Collect);
            return (self.visit)(&scenario);
        }
        let is_guest = self.shape.guest && index + 1 == count;
        let holds: Vec<_> =
            [0].into_iter().chain(self.private.filter(|_| index + 1 == count && !is_guest)).collect();
        let heap = self.scenario.objects.iter().map(|node| node.fields.clone()).collect();
        let state = State { heap, locals: holds.iter().copied().map(Some).collect(), is_exact: count == 1 };
        self.scenario.mutators.push(Program { holds, is_guest, ..Program::default() });
        self.extend_program(&state)?;
        self.scenario.mutators.pop();
        Continue(())
    }

    fn program(&mut self) -> &mut Program {
        self.scenario.mutators.last_mut().expect("a mutator is being generated")
    }

    fn extend_program(&mut self, state: &State) -> ControlFlow<()> {
        // Beside others, a mutator that does nothing adds nothing.
        if state.is_exact || !self.program().operations.is_empty() {
            self.end_program(state)?;
        }
        if self.program().operations.len() == self.shape.operations[self.scenario.mutators.len() - 1] {
            return Continue(());
        }
        let may_collect = self.shape.collection == Collection::Anywhere
            && self.scenario.operations().all(|earlier| earlier != Operation::Collect);
        for operation in
            state.choices(self.shape).into_iter().chain(may_collect.then_some(Operation::Collect))
        {
            self.program().operations.push(operation);
            self.extend_program(&state.after(operation))?;
            self.program().operations.pop();
        }
        Continue(())
    }

    fn end_program(&mut self, state: &State) -> ControlFlow<()> {
        let program = self.program();
        let results =
            program.operations.iter().filter(|operation| operation.has_result()).zip(program.holds.len()..);
        let is_unused = |&(operation, local): &(&Operation, Local)| {
            !matches!(operation, Operation::Swap(..))
                && !program.operations.iter().any(|later| later.uses(local))
        };
        let unused: Vec<_> = results.filter(is_unused).map(|(_, local)| local).collect();
        let keepable = if program.is_guest { Vec::new() } else { state.operands(true) };
        for kept in [None]
            .into_iter()
            .chain(keepable.into_iter().skip(1).filter(|&local| !state.is_anchored(local)).map(Some))
        {
            if unused.iter().all(|&local| Some(local) == kept) {
                self.program().keeps = kept.into_iter().collect();
                self.add_mutator()?;
            }
        }
        Continue(())
    }
}

/// Null, and each number below `count`.
fn values(count: usize) -> impl Iterator<Item = Option<usize>> {
    [None].into_iter().chain((0..count).map(Some))
}

/// The heap and locals if this mutator ran alone. They are used only if that `is_exact`.
#[derive(Clone)]
struct State {
    heap: Vec<Vec<Option<usize>>>,
    locals: Vec<Option<usize>>,
    is_exact: bool,
}

impl State {
    /// The locals worth using: for each object, its first or its `newest`.
    fn operands(&self, newest: bool) -> Vec<Local> {
        let is_distinct = |&local: &Local| {
            let others = if newest { &self.locals[local + 1..] } else { &self.locals[..local] };
            let value = self.locals[local];
            local == 0 || value.is_some_and(|object| object != 0) && !others.contains(&value)
        };
        (0..self.locals.len()).filter(|local| !self.is_exact || is_distinct(local)).collect()
    }

    /// Whether the global root is known to reach what `local` holds.
    fn is_anchored(&self, local: Local) -> bool {
        let (mut reached, mut next) = (vec![0], 0);
        while let Some(&object) = reached.get(next).filter(|_| self.is_exact) {
            for &target in self.heap[object].iter().flatten() {
                reached.extend(Some(target).filter(|target| !reached.contains(target)));
            }
            next += 1;
        }
        self.is_exact && self.locals[local].is_some_and(|object| reached.contains(&object))
    }

    fn read(&self, (holder, field): Place) -> Option<usize> {
        self.locals[holder].and_then(|object| self.heap[object][field])
    }

    fn value(&self, value: Value) -> Option<usize> {
        value.and_then(|local| self.locals[local])
    }

    fn choices(&self, shape: &Shape) -> Vec<Operation> {
        let locals = self.operands(shape.moving_roots);
        let values: Vec<Value> = [None].into_iter().chain(locals.iter().copied().map(Some)).collect();
        let mut choices = Vec::new();
        for place in locals.iter().flat_map(|&holder| (0..shape.fields).map(move |field| (holder, field))) {
            let found = self.read(place);
            let is_news = found
                .is_some_and(|object| object != 0 && (shape.moving_roots || !self.locals.contains(&found)));
            choices.extend((!self.is_exact || is_news).then_some(Operation::Load(place)));
            let is_stored = |&&value: &&Value| match shape.kinds {
                Kinds::Copies => false,
                Kinds::LoadsAndChanges => !self.is_exact || self.value(value) != found,
                _ => true,
            };
            choices.extend(values.iter().filter(is_stored).map(|&value| Operation::Store(place, value)));
            if shape.kinds == Kinds::All {
                choices.extend(values.iter().map(|&value| Operation::Swap(place, value)));
                choices.extend(self.compare_and_swaps(place, &values));
            }
        }
        if matches!(shape.kinds, Kinds::All | Kinds::Copies) {
            choices.extend(
                locals.iter().flat_map(|&from| locals.iter().map(move |&to| Operation::Copy(from, to))),
            );
        }
        if matches!(shape.kinds, Kinds::All | Kinds::Allocation) {
            choices.extend(values.iter().map(|&value| Operation::New(value)));
        }
        if shape.moving_roots {
            choices.extend(locals[1..].iter().map(|&local| Operation::Share(local)));
        }
        choices
    }

    fn compare_and_swaps(&self, place: Place, values: &[Value]) -> Vec<Operation> {
        let pairs = values.iter().flat_map(|&expected| values.iter().map(move |&value| (expected, value)));
        let (mut pairs, failing): (Vec<_>, Vec<_>) =
            pairs.partition(|&(expected, _)| !self.is_exact || self.value(expected) == self.read(place));
        pairs.extend(failing.last());
        pairs.into_iter().map(|(expected, value)| Operation::CompareAndSwap(place, expected, value)).collect()
    }

    fn after(&self, operation: Operation) -> Self {
        let mut next = self.clone();
        let mut write = |(holder, field): Place, value| {
            self.locals[holder].into_iter().for_each(|object| next.heap[object][field] = value);
        };
        match operation {
            Operation::Store(place, value) | Operation::Swap(place, value) => write(place, self.value(value)),
            Operation::CompareAndSwap(place, expected, value) if self.read(place) == self.value(expected) => {
                write(place, self.value(value));
            }
            Operation::Copy(from, to) => {
                (0..self.heap[0].len()).for_each(|field| write((to, field), self.read((from, field))))
            }
            _ => {}
        }
        match operation {
            Operation::Load(place) | Operation::Swap(place, _) => next.locals.push(self.read(place)),
            Operation::New(first) => {
                next.locals.push(Some(self.heap.len()));
                next.heap.push(
                    (0..self.heap[0].len()).map(|field| self.value(first).filter(|_| field == 0)).collect(),
                );
            }
            _ => {}
        }
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn all(shape: &Shape) -> Vec<Scenario> {
        let mut all = Vec::new();
        let _ = shape.for_each(&mut |scenario| {
            all.push(scenario.clone());
            Continue(())
        });
        all
    }

    #[test]
    fn heaps_are_counted_as_by_hand() {
        // A chain of n objects ends in null or in one of the n.
        assert_eq!(all(&Shape::new(3, 1, &[], Kinds::All)).len(), 2 + 3 + 4);
        // The root alone has 2^2 forms. With one more object it has 3^2 - 2^2, and that object 3^2.
        assert_eq!(all(&Shape::new(2, 2, &[], Kinds::All)).len(), 4 + 5 * 9);
    }

    #[test]
    fn every_scenario_is_distinct_and_survives_its_file() {
        let shape = Shape::new(2, 1, &[2], Kinds::All);
        let shape =
            Shape { generations: true, moving_roots: true, collection: Collection::Anywhere, ..shape };
        let texts: Vec<_> = all(&shape).iter().map(Scenario::to_string).collect();
        assert_eq!(texts.iter().collect::<std::collections::HashSet<_>>().len(), texts.len());
        for text in texts.iter().step_by(7) {
            assert_eq!(&Scenario::parse(text).unwrap().to_string(), text);
        }
    }
}
