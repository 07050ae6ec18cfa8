//! The oracle for objects that move while mutators run. The heap checker compares the heap around pauses, so it
//! cannot see a write that is lost between two, or a second copy.
//!
//! Each object carries its identity in its length. Mutators note what each access wrote and saw, and at the end
//! one order of the accesses to each field must explain them all. Any memory model promises that much.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use gclab_runtime::address::Object;

use crate::scenario::{FIELD_NAMES, Local, Operation, Scenario};
use crate::subject::Actor;

/// The objects at the start are numbered as in the scenario, and new ones after them.
type Identity = usize;
type Value = Option<Identity>;
type Field = (Identity, usize);

#[derive(Clone, Copy, Debug)]
enum Access {
    Read(Value),
    Write(Value),
    /// A swap, or a compare-and-swap that succeeded.
    Replace(Value, Value),
    /// A compare-and-swap that failed, expecting this.
    Miss(Value),
}

#[derive(Clone, Copy)]
enum Noted {
    Access(Field, Access),
    /// The mutator does not get to see the value.
    Copy(Field, Field),
}

/// What one mutator has seen.
#[derive(Default)]
struct Diary {
    locals: Vec<Value>,
    noted: Vec<Noted>,
}

pub struct Witness<'a> {
    scenario: &'a Scenario,
    diaries: Vec<RefCell<Diary>>,
}

impl<'a> Witness<'a> {
    pub fn new(scenario: &'a Scenario) -> Self {
        let diary =
            |holds: &[usize]| Diary { locals: holds.iter().copied().map(Some).collect(), noted: Vec::new() };
        Self {
            scenario,
            diaries: scenario.mutators.iter().map(|program| diary(&program.holds).into()).collect(),
        }
    }

    /// The identity of what an operation allocates.
    fn newborn(&self, mutator: usize, index: usize) -> Identity {
        let earlier: usize =
            self.scenario.mutators[..mutator].iter().map(|program| program.operations.len()).sum();
        let is_new = |operation: &Operation| matches!(operation, Operation::New(_));
        self.scenario.objects.len() + self.scenario.operations().take(earlier + index).filter(is_new).count()
    }

    fn identities(&self) -> usize {
        self.newborn(self.scenario.mutators.len(), 0)
    }

    /// # Panics
    /// If the local holds no object of the scenario.
    fn identify(&self, actor: &dyn Actor, local: Local) -> Value {
        let identity = actor.length(local)?.checked_sub(self.scenario.fields());
        Some(
            identity
                .filter(|&identity| identity < self.identities())
                .expect("A mutator got a reference to something that is no object."),
        )
    }

    /// Runs one operation, and notes it.
    pub fn perform(&self, mutator: usize, index: usize, actor: &mut dyn Actor, on_birth: &dyn Fn(Object)) {
        let (operation, fields) = (self.scenario.mutators[mutator].operations[index], self.scenario.fields());
        let length =
            fields + if let Operation::New(_) = operation { self.newborn(mutator, index) } else { 0 };
        let has_swapped = actor.perform(operation, length, on_birth);
        let Diary { locals, noted } = &mut *self.diaries[mutator].borrow_mut();
        let result = operation.has_result().then(|| self.identify(actor, locals.len()));
        let value = |value: Option<Local>| locals[value?];
        let at =
            |(holder, field): (Local, usize), access| Some(Noted::Access((locals[holder]?, field), access));
        noted.extend(match operation {
            Operation::Load(place) => at(place, Access::Read(result.flatten())),
            Operation::Store(place, new) => at(place, Access::Write(value(new))),
            Operation::Swap(place, new) => at(place, Access::Replace(result.flatten(), value(new))),
            Operation::CompareAndSwap(place, old, new) => at(
                place,
                if has_swapped { Access::Replace(value(old), value(new)) } else { Access::Miss(value(old)) },
            ),
            Operation::New(first) => {
                result.flatten().map(|new| Noted::Access((new, 0), Access::Write(value(first))))
            }
            Operation::Copy(..) | Operation::Share(_) | Operation::Collect => None,
        });
        if let Operation::Copy(from, to) = operation
            && let (Some(from), Some(to)) = (locals[from], locals[to])
        {
            noted.extend((0..fields).map(|field| Noted::Copy((from, field), (to, field))));
        }
        locals.extend(result);
        let mut places = BTreeMap::new();
        for (local, identity) in locals.iter().enumerate() {
            self.locate(&mut places, *identity, actor.object(local));
        }
    }

    /// Returns the identity if it is new.
    fn locate(
        &self,
        places: &mut BTreeMap<Identity, Object>,
        identity: Value,
        place: Option<Object>,
    ) -> Value {
        let (identity, place) = (identity?, place?);
        let known = places.insert(identity, place);
        assert!(
            known.is_none_or(|known| known == place),
            "{} has two copies in use.",
            self.name(Some(identity))
        );
        known.is_none().then_some(identity)
    }

    /// Reads all that `actors` can reach, with no safepoint, and compares it with what was noted.
    ///
    /// # Panics
    /// If they disagree.
    pub fn judge(&self, actors: &mut [&mut dyn Actor]) {
        let (mut places, mut last) = (BTreeMap::new(), BTreeMap::new());
        for actor in actors {
            let mut local = 0;
            while local < actor.locals() {
                let found = self.locate(&mut places, self.identify(*actor, local), actor.object(local));
                for field in found
                    .into_iter()
                    .flat_map(|holder| (0..self.scenario.fields()).map(move |index| (holder, index)))
                {
                    actor.perform(Operation::Load((local, field.1)), 0, &drop);
                    last.insert(field, self.identify(*actor, actor.locals() - 1));
                }
                local += 1;
            }
        }
        let is_copy = |noted: &&Noted| matches!(noted, Noted::Copy(..));
        let copies: usize =
            self.diaries.iter().map(|diary| diary.borrow().noted.iter().filter(is_copy).count()).sum();
        let guesses = (self.identities() + 1).pow(copies as u32);
        let fault = |guess| self.unexplained(&last, guess);
        if (0..guesses).all(|guess| fault(guess).is_some()) {
            panic!("{}", fault(0).unwrap_or_default());
        }
    }

    /// The first field whose accesses have no order. The digits of `guess` are the values that were copied.
    fn unexplained(&self, last: &BTreeMap<Field, Value>, mut guess: usize) -> Option<String> {
        let mut expand = |noted: &Noted| match *noted {
            Noted::Access(field, access) => vec![(field, access)],
            Noted::Copy(from, to) => {
                let value = (guess % (self.identities() + 1)).checked_sub(1);
                guess /= self.identities() + 1;
                vec![(from, Access::Read(value)), (to, Access::Write(value))]
            }
        };
        let threads: Vec<Vec<_>> = self
            .diaries
            .iter()
            .map(|diary| diary.borrow().noted.iter().flat_map(&mut expand).collect())
            .collect();
        let fields: BTreeSet<_> =
            threads.iter().flatten().map(|&(field, _)| field).chain(last.keys().copied()).collect();
        fields.into_iter().find_map(|field| {
            let of_field = |all: &Vec<(Field, Access)>| {
                all.iter().filter(|(other, _)| *other == field).map(|&(_, access)| access).collect::<Vec<_>>()
            };
            let accesses: Vec<_> = threads.iter().map(of_field).collect();
            let first = self.scenario.objects.get(field.0).and_then(|node| node.fields[field.1]);
            let last = last.get(&field).copied();
            let mut rest: Vec<_> = accesses.iter().map(Vec::as_slice).collect();
            (!has_order(first, &mut rest, last)).then(|| self.describe(field, first, &accesses, last))
        })
    }

    fn name(&self, value: Value) -> String {
        match value {
            None => "null".into(),
            Some(object) if object < self.scenario.objects.len() => self.scenario.object_name(object),
            Some(object) => format!("new object {}", object - self.scenario.objects.len() + 1),
        }
    }

    fn describe(&self, field: Field, first: Value, accesses: &[Vec<Access>], last: Option<Value>) -> String {
        let mut facts = vec![format!("it held {} at first", self.name(first))];
        for (mutator, access) in
            (1..).zip(accesses).flat_map(|(mutator, all)| all.iter().map(move |one| (mutator, one)))
        {
            facts.push(match *access {
                Access::Read(value) => format!("mutator {mutator} read {}", self.name(value)),
                Access::Write(value) => format!("mutator {mutator} wrote {}", self.name(value)),
                Access::Replace(old, new) => {
                    format!("mutator {mutator} replaced {} by {}", self.name(old), self.name(new))
                }
                Access::Miss(value) => {
                    format!("mutator {mutator}'s compare-and-swap did not find {}", self.name(value))
                }
            });
        }
        facts.extend(last.map(|value| format!("it holds {} at the end", self.name(value))));
        let place = format!("{}.{}", self.name(Some(field.0)), FIELD_NAMES[field.1]);
        format!("No order of the accesses to {place} explains that {}.", facts.join("; "))
    }
}

/// Whether the threads' accesses to a field that holds `value` can interleave so that it ends up as `last`.
fn has_order(value: Value, threads: &mut [&[Access]], last: Option<Value>) -> bool {
    if threads.iter().all(|accesses| accesses.is_empty()) {
        return last.is_none_or(|last| last == value);
    }
    (0..threads.len()).any(|thread| {
        let all = threads[thread];
        let next = match all.first() {
            Some(&Access::Read(seen)) if seen == value => value,
            Some(&Access::Miss(expected)) if expected != value => value,
            Some(&Access::Replace(old, new)) if old == value => new,
            Some(&Access::Write(new)) => new,
            _ => return false,
        };
        threads[thread] = &all[1..];
        let is_possible = has_order(next, threads, last);
        threads[thread] = all;
        is_possible
    })
}

#[cfg(test)]
mod tests {
    use super::Access::{Miss, Read, Replace, Write};
    use super::*;

    const A: Value = Some(1);
    const B: Value = Some(2);

    #[test]
    fn either_of_two_writes_may_come_last_but_not_the_first_value() {
        for (last, is_possible) in [(A, true), (B, true), (None, false)] {
            assert_eq!(has_order(None, &mut [&[Write(A)], &[Write(B)]], Some(last)), is_possible);
        }
    }

    #[test]
    fn a_thread_cannot_read_back_in_time() {
        assert!(has_order(None, &mut [&[Write(A)], &[Read(None), Read(A)]], None));
        assert!(!has_order(None, &mut [&[Write(A)], &[Read(A), Read(None)]], None));
    }

    #[test]
    fn only_one_of_two_replacements_succeeds() {
        assert!(has_order(None, &mut [&[Replace(None, A)], &[Miss(None)]], None));
        assert!(!has_order(None, &mut [&[Replace(None, A)], &[Replace(None, B)]], None));
        assert!(!has_order(None, &mut [&[Miss(None)]], None));
    }
}
