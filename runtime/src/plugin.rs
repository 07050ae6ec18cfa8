//! What a collector, barrier or workload says about itself before any heap exists.

use std::fmt;

use crate::options::Setting;

/// A plug-in's entry in `gclab list`.
#[derive(Clone, Copy, Debug)]
pub struct About {
    /// Its name in experiment files, in `kebab-case`.
    pub name: &'static str,
    /// One line on what it is.
    pub summary: &'static str,
    /// The settings that it reads.
    pub settings: &'static [Setting],
}

/// What a barrier keeps true. A collector runs with at most one barrier per role.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// Concurrent marking misses nothing.
    Marking,
    /// Pointers into the collected area are known.
    Remembering,
    /// Mutators see only the current copy of an object.
    Load,
}

impl Role {
    /// Every role.
    pub const ALL: [Self; 3] = [Self::Marking, Self::Remembering, Self::Load];

    /// The key that chooses this role's barrier in an experiment file.
    pub const fn key(self) -> &'static str {
        match self {
            Self::Marking => "marking",
            Self::Remembering => "remembering",
            Self::Load => "load",
        }
    }
}

/// Why a configuration cannot work.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The key of the experiment file to point at.
    pub key: &'static str,
    /// The cause and, where there is one, the remedy.
    pub reason: String,
}

impl Refusal {
    /// Blames `key`.
    pub fn new(key: &'static str, reason: impl Into<String>) -> Self {
        Self { key, reason: reason.into() }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}`: {}", self.key, self.reason)
    }
}

impl std::error::Error for Refusal {}
