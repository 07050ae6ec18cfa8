//! A small heap and a short program for each mutator.

mod file;
pub(crate) mod generate;

pub use file::BUNDLED;

/// What the fields of an object are called.
pub const FIELD_NAMES: [&str; 4] = ["f", "g", "h", "i"];

/// A heap, and what the mutators do to it while the collector works.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scenario {
    /// The first is held by a global root. All have the same number of fields.
    pub objects: Vec<Node>,
    /// One per thread.
    pub mutators: Vec<Program>,
}

/// An object at the start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    /// Its name, if a file gave it one.
    pub name: Option<String>,
    /// The object that each field refers to.
    pub fields: Vec<Option<usize>>,
    /// Whether it is young, under a collector that has generations.
    pub is_young: bool,
}

/// A variable of one mutator, which is assigned once. It is a root from then until its last use.
pub type Local = usize;
/// A local, or null.
pub type Value = Option<Local>;
/// A field of the object in a local. If that is null, the operation is skipped.
pub type Place = (Local, usize);

/// One mutator.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Program {
    /// The objects in its first locals. Local 0 always holds object 0.
    pub holds: Vec<usize>,
    /// Each operation that has a result defines the next local. There is a poll before each.
    pub operations: Vec<Operation>,
    /// The locals that stay roots to the end.
    pub keeps: Vec<Local>,
    /// Whether it attaches only when the collector is at work, and exits after its last operation.
    pub is_guest: bool,
    /// The names of the locals after `holds`, if a file gave them.
    pub names: Vec<String>,
}

/// What a mutator can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// `x = holder.f`
    Load(Place),
    /// `holder.f = value`
    Store(Place, Value),
    /// `x = swap(holder.f, value)`
    Swap(Place, Value),
    /// `cas(holder.f, expected, value)`
    CompareAndSwap(Place, Value, Value),
    /// `copy(from, to)`: an array copy of all fields.
    Copy(Local, Local),
    /// `x = new(value)`: an allocation, with an initializing store to the first field.
    New(Value),
    /// `share(x)`: a new global root.
    Share(Local),
    /// `collect`: a young collection, or a full one where there are no generations.
    Collect,
}

impl Operation {
    /// Whether it defines a local.
    pub(crate) fn has_result(self) -> bool {
        matches!(self, Self::Load(_) | Self::Swap(..) | Self::New(_))
    }

    /// Whether it reads `local`.
    pub(crate) fn uses(self, local: Local) -> bool {
        let operands = match self {
            Self::Load((holder, _)) | Self::Share(holder) => [Some(holder), None, None],
            Self::Store((holder, _), value) | Self::Swap((holder, _), value) => [Some(holder), value, None],
            Self::CompareAndSwap((holder, _), expected, value) => [Some(holder), expected, value],
            Self::Copy(from, to) => [Some(from), Some(to), None],
            Self::New(value) => [value, None, None],
            Self::Collect => [None; 3],
        };
        operands.contains(&Some(local))
    }
}

impl Scenario {
    /// How many fields each object has.
    pub(crate) fn fields(&self) -> usize {
        self.objects[0].fields.len()
    }

    /// All the mutators' operations.
    pub(crate) fn operations(&self) -> impl Iterator<Item = Operation> {
        self.mutators.iter().flat_map(|program| program.operations.iter().copied())
    }

    /// Orders scenarios, so that the first one to fail is the easiest to follow.
    pub(crate) fn size(&self) -> impl Ord + use<> {
        let extras: usize =
            self.mutators.iter().map(|program| program.keeps.len() + program.holds.len()).sum();
        (
            self.operations().count(),
            self.objects.len(),
            extras,
            self.objects.iter().flat_map(|node| &node.fields).flatten().count(),
        )
    }

    /// What the object is called.
    pub(crate) fn object_name(&self, object: usize) -> String {
        let generated =
            || if object == 0 { "root".into() } else { char::from(b'A' + object as u8 - 1).into() };
        self.objects[object].name.clone().unwrap_or_else(generated)
    }

    /// What a local of that mutator is called.
    pub(crate) fn local_name(&self, mutator: usize, local: Local) -> String {
        let program = &self.mutators[mutator];
        let Some(defined) = local.checked_sub(program.holds.len()) else {
            return self.object_name(program.holds[local]);
        };
        let generated =
            || ["x", "y", "z", "w"].get(defined).map_or(format!("x{defined}"), |&name| name.into());
        program.names.get(defined).cloned().unwrap_or_else(generated)
    }

    /// An operation as a file has it.
    pub(crate) fn statement(&self, mutator: usize, index: usize) -> String {
        let Program { holds, operations, .. } = &self.mutators[mutator];
        let name = |local| self.local_name(mutator, local);
        let value = |value: Value| value.map_or("null".into(), name);
        let place = |(holder, field): Place| format!("{}.{}", name(holder), FIELD_NAMES[field]);
        let result =
            || name(holds.len() + operations[..index].iter().filter(|earlier| earlier.has_result()).count());
        match operations[index] {
            Operation::Load(from) => format!("{} = {}", result(), place(from)),
            Operation::Store(to, new) => format!("{} = {}", place(to), value(new)),
            Operation::Swap(at, new) => format!("{} = swap({}, {})", result(), place(at), value(new)),
            Operation::CompareAndSwap(at, old, new) => {
                format!("cas({}, {}, {})", place(at), value(old), value(new))
            }
            Operation::Copy(from, to) => format!("copy({}, {})", name(from), name(to)),
            Operation::New(first) => format!("{} = new({})", result(), value(first)),
            Operation::Share(local) => format!("share({})", name(local)),
            Operation::Collect => "collect".into(),
        }
    }
}
