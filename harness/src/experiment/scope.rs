//! Finding a key: in a collector's or workload's entry first, then at the top of the file.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use super::error::{Mistake, Result, quote};
use super::yaml::{Content, Field, Node};

/// One mapping. It remembers which keys were asked for, so that any other can be refused.
pub struct Section {
    pub line: usize,
    fields: Rc<[Field]>,
    asked: RefCell<BTreeSet<&'static str>>,
}

impl Section {
    pub fn new(line: usize, fields: Rc<[Field]>) -> Self {
        Self { line, fields, asked: RefCell::default() }
    }

    /// An item of `collectors` or `workloads`: a mapping, or a bare name.
    pub fn entry(node: &Node) -> Self {
        let fields = match &node.content {
            Content::Mapping(fields) => fields.clone(),
            _ => [Field { key: "name".into(), line: node.line, value: node.clone() }].into(),
        };
        Self::new(node.line, fields)
    }

    pub fn get(&self, key: &'static str) -> Option<&Field> {
        self.asked.borrow_mut().insert(key);
        self.peek(key)
    }

    /// Finds a key without accepting it.
    pub fn peek(&self, key: &str) -> Option<&Field> {
        self.fields.iter().find(|field| &*field.key == key)
    }

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The keys that were asked for, whether or not they are there.
    pub fn valid_keys(&self) -> Vec<&'static str> {
        self.asked.borrow().iter().copied().collect()
    }

    /// The first key that nothing asked for.
    pub fn stray(&self) -> Option<&Field> {
        let asked = self.asked.borrow();
        self.fields.iter().find(|field| !asked.contains(&*field.key) && !field.holds_an_anchor())
    }
}

/// The sections that may give a setting.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub entries: &'a [&'a Section],
    pub top: &'a Section,
}

impl<'a> Scope<'a> {
    /// Reads the key with `read`. A value at the top that an entry overrides must be valid too.
    pub fn read<T>(&self, key: &'static str, read: impl Fn(&Field) -> Result<T>) -> Result<Option<T>> {
        let default = self.top.get(key).map(&read).transpose()?;
        let given: Vec<&Field> = self.entries.iter().filter_map(|entry| entry.get(key)).collect();
        match given[..] {
            [] => Ok(default),
            [field] => read(field).map(Some),
            [first, second, ..] => {
                let message = format!(
                    "{} is given for this workload and, on line {}, for a collector; give it in one place",
                    quote(key),
                    first.line
                );
                Err(Mistake::at(second.line, message))
            }
        }
    }

    /// The line that gives a key.
    pub fn line(&self, key: &str) -> Option<usize> {
        self.entries.iter().chain([&self.top]).find_map(|section| section.peek(key)).map(|field| field.line)
    }
}
