//! One shared table with interleaved owners: old-to-young stores and contended cards.

use gclab_runtime::mutator::{Array, Global, Ref, Scalars};
use gclab_runtime::plugin::About;
use gclab_runtime::{Barrier, Mutator, object};

use crate::{Checksum, Driver, Part, Plan, Workload, standard_settings};

object! {
    /// A key, and a value of 2 to 17 words that begins with it and ends with its complement.
    pub struct Entry {
        references { VALUE: Scalars<u64> }
        scalars { KEY: u64 }
    }
}

/// The `cache` workload.
pub struct Cache;

impl Workload for Cache {
    const ABOUT: About = About {
        name: "cache",
        summary: "replaces eight entries of a shared table, and reads any thread's",
        settings: &standard_settings("entries in the table", 500_000, 1_000_000),
    };
    type Shared = Global<Array<Entry>>;

    fn share<B: Barrier>(m: &mut Mutator<'_, B>, plan: &Plan) -> Self::Shared {
        let (m, table) = m.alloc_array(plan.size * plan.threads);
        m.share(table.publish())
    }

    fn run<B: Barrier>(
        m: &mut Mutator<'_, B>,
        table: &Self::Shared,
        part: Part<'_>,
        driver: Driver<'_, B>,
    ) -> Checksum {
        let Part { thread, threads, size, mut rng, .. } = part;
        let table = m.root(m.shared(table));
        for index in 0..size {
            let (m, entry) = entry(m, rng.bits());
            m.store(m.get(&table), index * threads + thread, entry);
        }

        let mut checksum = driver.operate(m, |m| {
            let mut total = 0;
            for _ in 0..8 {
                let (m, fresh) = entry(m, rng.bits());
                let (table, own) = (m.get(&table), rng.below(size) * threads + thread);
                total += read(m, m.follow(table, own));
                m.store(table, own, fresh);
            }
            read(m, m.follow(m.get(&table), rng.below(size * threads)));
            total
        });

        for index in 0..size {
            checksum += read(m, m.follow(m.get(&table), index * threads + thread));
            m.poll();
        }
        checksum
    }
}

#[inline(always)]
fn entry<'m, 'h, B: Barrier>(m: &'m mut Mutator<'h, B>, key: u64) -> (&'m Mutator<'h, B>, Ref<'m, Entry>) {
    let length = 2 + (key & 15) as usize;
    let (m, entry, value) = m.alloc_after::<Entry, _>(|m| {
        m.alloc_scalars::<u64>(length).1.with(0, key).with(length - 1, !key).publish()
    });
    (m, entry.with(Entry::KEY, key).link(Entry::VALUE, value).publish())
}

#[inline(always)]
fn read<B: Barrier>(m: &Mutator<'_, B>, entry: Ref<'_, Entry>) -> u64 {
    let (key, value) = (m.read(entry, Entry::KEY), m.follow(entry, Entry::VALUE));
    let is_whole = m.read(value, 0) == key && m.read(value, m.scalar_count(value) - 1) == !key;
    assert!(is_whole, "an entry's value does not match its key");
    key >> 32
}
