//! Threads exchange lists through shared mailboxes: atomic swap and compare-and-swap.

use gclab_runtime::mutator::{Array, Global, Ref};
use gclab_runtime::plugin::About;
use gclab_runtime::{Barrier, Mutator, object};

use crate::{Checksum, Driver, Part, Plan, Rng, Workload, standard_settings};

object! {
    /// One of a list's 32 cells.
    pub struct Cell {
        references { NEXT: Cell }
        scalars { VALUE: u32 }
    }
}

/// The `handoff` workload.
pub struct Handoff;

impl Workload for Handoff {
    const ABOUT: About = About {
        name: "handoff",
        summary: "trades two new lists for others, by swap and by compare-and-swap",
        settings: &standard_settings("mailboxes, with a list of 32 cells each", 130_000, 500_000),
    };
    type Shared = Global<Array<Cell>>;

    fn share<B: Barrier>(m: &mut Mutator<'_, B>, plan: &Plan) -> Self::Shared {
        let (m, mailboxes) = m.alloc_array(plan.size * plan.threads);
        m.share(mailboxes.publish())
    }

    fn run<B: Barrier>(
        m: &mut Mutator<'_, B>,
        mailboxes: &Self::Shared,
        part: Part<'_>,
        driver: Driver<'_, B>,
    ) -> Checksum {
        let Part { thread, threads, size, mut rng, .. } = part;
        let mailboxes = m.root(m.shared(mailboxes));
        for index in 0..size {
            let (m, list) = list(m, &mut rng);
            m.store(m.get(&mailboxes), index * threads + thread, list);
        }

        let mut checksum = driver.operate(m, |m| {
            let total = {
                let (m, first) = list(m, &mut rng);
                sum(m, m.swap(m.get(&mailboxes), rng.below(size * threads), first))
            };
            let (m, second) = list(m, &mut rng);
            let (mailboxes, index) = (m.get(&mailboxes), rng.below(size * threads));
            loop {
                let taken = m.load(mailboxes, index);
                if m.compare_and_swap(mailboxes, index, taken, second) {
                    return total + sum(m, taken);
                }
            }
        });

        for index in 0..size {
            checksum += sum(m, m.load(m.get(&mailboxes), index * threads + thread));
            m.poll();
        }
        checksum
    }
}

fn list<'m, 'h, B: Barrier>(m: &'m mut Mutator<'h, B>, rng: &mut Rng) -> (&'m Mutator<'h, B>, Ref<'m, Cell>) {
    let value = rng.below(1 << 20) as u32;
    let head = m.root(None);
    for index in 0..32 {
        let (m, cell) = m.alloc::<Cell>();
        m.set(&head, cell.with(Cell::VALUE, value + index).link(Cell::NEXT, m.try_get(&head)).publish());
    }
    (m, m.get(&head))
}

#[inline(always)]
fn sum<B: Barrier>(m: &Mutator<'_, B>, head: Option<Ref<'_, Cell>>) -> u64 {
    let (mut total, mut next) = (0, head);
    while let Some(cell) = next {
        total += u64::from(m.read(cell, Cell::VALUE));
        next = m.load(cell, Cell::NEXT);
    }
    total
}
