//! Decides what is allocated, and when it dies.

use std::ops::Range;

use gclab_runtime::address::GRANULE;

use super::distribution::{Deaths, ITEM_BYTES, Paddings, Shape};
use super::quota::Quota;
use super::script::{Birth, KEY_FACTOR, List};
use super::settings::{GROUP, LIFETIMES, OBJECT_SIZE, SHORT_LIFETIME, SIZES, SURVIVAL};
use crate::{Part, Rng};

/// The value of an old-to-young store is at most this many bytes of its thread's allocation old.
const YOUNG_BYTES: usize = 64 << 10;

pub struct Births {
    rng: Rng,
    paddings: Paddings,
    deaths: Deaths,
    survival: f64,
    survivors: Quota,
    group: usize,
    grouped: usize,
    short_list_bytes: usize,
    /// Bytes allocated so far, and its values when the short list and the young value are to be renewed.
    clock: usize,
    short_list_ends: usize,
    young_value_ends: usize,
    first_cell: usize,
    /// The cells below this have a group.
    filled: usize,
}

impl Births {
    pub fn new(part: &Part<'_>, cells: usize, mut rng: Rng) -> Self {
        let options = part.options;
        Self {
            paddings: Paddings::new(
                Shape::named(&options.word(&SIZES)),
                options.number(&OBJECT_SIZE) as usize,
            ),
            deaths: Deaths::new(Shape::named(&options.word(&LIFETIMES)), cells, &mut rng),
            rng,
            survival: options.fraction(&SURVIVAL),
            survivors: Quota::default(),
            group: options.number(&GROUP) as usize,
            grouped: 0,
            // Its items are born evenly over its life.
            short_list_bytes: 2 * options.number(&SHORT_LIFETIME) as usize,
            clock: 0,
            short_list_ends: 0,
            young_value_ends: 0,
            first_cell: part.thread * cells,
            filled: 0,
        }
    }

    pub fn filled(&self) -> usize {
        self.filled
    }

    /// The key and padding of a new item.
    #[inline]
    pub fn item(&mut self) -> (u32, u16) {
        let bits = self.rng.bits();
        let padding = self.paddings.draw(bits);
        self.clock += ITEM_BYTES + usize::from(padding) * GRANULE;
        ((bits >> 40) as u32 * KEY_FACTOR, padding)
    }

    /// Adds `count` births, and returns how many of them replace a group.
    pub fn add(&mut self, count: usize, births: &mut Vec<Birth>) -> usize {
        let survivors = self.survivors.take_at_most(count as f64 * self.survival, count);
        births.extend((survivors..count).map(|_| self.short_lived()));
        let replaced = (self.grouped + survivors) / self.group;
        births.extend(
            (0..survivors).map(|_| self.long_lived(|this| this.deaths.next(&mut this.rng) % this.filled)),
        );
        replaced
    }

    /// Adds the births that give groups to all cells below `filled`, and returns the cells above it that
    /// have one.
    pub fn resize(&mut self, filled: usize, births: &mut Vec<Birth>) -> Range<usize> {
        while self.filled < filled {
            births.push(self.long_lived(|this| {
                this.filled += 1;
                this.filled - 1
            }));
        }
        self.first_cell + filled..self.first_cell + std::mem::replace(&mut self.filled, filled)
    }

    #[inline]
    fn short_lived(&mut self) -> Birth {
        let (key, padding) = self.item();
        let birth = Birth { key, padding, list: List::Short, begins_list: true, cell: None };
        if self.clock > self.young_value_ends {
            self.young_value_ends = self.clock + YOUNG_BYTES;
            return Birth { list: List::Lone, ..birth };
        }
        if self.clock > self.short_list_ends {
            self.short_list_ends = self.clock + self.short_list_bytes;
            return birth;
        }
        Birth { begins_list: false, ..birth }
    }

    fn long_lived(&mut self, choose_cell: impl FnOnce(&mut Self) -> usize) -> Birth {
        let (key, padding) = self.item();
        let begins_list = self.grouped == 0;
        if begins_list {
            self.young_value_ends = self.clock + YOUNG_BYTES;
        }
        self.grouped = if self.grouped + 1 == self.group { 0 } else { self.grouped + 1 };
        let cell = (self.grouped == 0).then(|| (self.first_cell + choose_cell(self)) as u32);
        Birth { key, padding, list: List::Group, begins_list, cell }
    }
}
