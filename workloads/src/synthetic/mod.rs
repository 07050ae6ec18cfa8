//! A program that its settings describe.
//!
//! ```text
//! directory -> cell -> item -> item -> ... -> item      a group, which dies when it is replaced
//!               '--> link                               what ordinary stores write
//! ```
//!
//! Cells never die, and only a cell's owner replaces its group. A link refers to a cell, or to an item
//! that refers to no other. So stores do not change how long groups live, and their races reach nothing
//! that the checksum reads.
//!
//! An [`Author`] decides each operation, and a [`Player`], which is compiled for every barrier set, does it.

mod accesses;
mod author;
mod births;
mod distribution;
mod player;
mod quota;
mod script;
mod settings;
#[cfg(test)]
mod tests;

use author::Author;
use gclab_runtime::mutator::{Array, Global};
use gclab_runtime::options::Options;
use gclab_runtime::plugin::About;
use gclab_runtime::{Barrier, Mutator};
use player::{Item, Player};

use crate::{Checksum, Driver, Part, Plan, Workload};

/// The `synthetic` workload.
pub struct Synthetic;

impl Workload for Synthetic {
    const ABOUT: About = About {
        name: "synthetic",
        summary: "allocates, loads and stores as its settings say; by default, at the DaCapo suite's medians",
        settings: settings::ALL,
    };
    type Shared = Global<Array<Item>>;

    fn share<B: Barrier>(m: &mut Mutator<'_, B>, plan: &Plan) -> Self::Shared {
        let (m, directory) = m.alloc_array(cells(&plan.options, plan.size) * plan.threads);
        m.share(directory.publish())
    }

    fn run<B: Barrier>(
        m: &mut Mutator<'_, B>,
        directory: &Self::Shared,
        part: Part<'_>,
        driver: Driver<'_, B>,
    ) -> Checksum {
        let mut author = Author::new(&part);
        let own = part.thread * author.cells..(part.thread + 1) * author.cells;
        let mut player = Player::new(m, directory, author.copied_length(), author.large_kept);
        for cell in own.clone() {
            player.add_cell(m, cell, author.births.item());
            player.play(m, author.fill_a_cell());
        }
        let mut checksum = driver.operate(m, |m| player.play(m, author.next_operation()));
        checksum += player.sum(m, own);
        checksum
    }
}

/// How many cells, with their groups and directory entries, make `bytes` under narrow references. It is even.
fn cells(options: &Options, bytes: usize) -> usize {
    let cell_bytes = 4 + (1 + options.number(&settings::GROUP)) * options.number(&settings::OBJECT_SIZE);
    (bytes / cell_bytes as usize).max(1).next_multiple_of(2)
}
