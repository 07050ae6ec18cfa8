//! Does what a script says.

use std::ops::Range;

use gclab_runtime::mutator::{Array, Global, Ref, Root, Scalars};
use gclab_runtime::{Barrier, Mutator, object};

use super::script::{Birth, KEY_FACTOR, Large, List, Script, Walk};

object! {
    /// A cell, or a member of a list. Padding gives it its size.
    pub struct Item {
        references { NEXT: Item, LINK: Item }
        scalars { KEY: u32 }
    }
}

/// How many of the newest items take the stores into young objects.
const NEWEST: usize = 8;

/// One thread's roots.
pub struct Player<'h> {
    directory: Root<'h, Array<Item>>,
    copied: Root<'h, Array<Item>>,
    large: Vec<Root<'h, Scalars<u64>>>,
    /// The head of each [`List`].
    lists: [Root<'h, Item>; 3],
    newest: [Root<'h, Item>; NEWEST],
    born: usize,
    /// A new item that refers to no other.
    young_value: Root<'h, Item>,
    /// The cell that was written last, and the one before.
    holders: [Root<'h, Item>; 2],
}

impl<'h> Player<'h> {
    pub fn new<B: Barrier>(
        m: &mut Mutator<'h, B>,
        directory: &Global<Array<Item>>,
        copied_length: usize,
        large_kept: usize,
    ) -> Self {
        let copied = m.alloc_array(copied_length).1.into_root();
        let (m, first) = m.alloc::<Item>();
        let first = first.publish();
        let root: &dyn Fn(usize) -> Root<'h, Item> = &|_| m.root(first);
        Self {
            directory: m.root(m.shared(directory)),
            copied,
            large: (0..large_kept).map(|_| m.root(None)).collect(),
            lists: roots(root),
            newest: roots(root),
            born: 0,
            young_value: root(0),
            holders: roots(root),
        }
    }

    pub fn add_cell<B: Barrier>(&self, m: &mut Mutator<'h, B>, index: usize, (key, padding): (u32, u16)) {
        let (m, cell) = m.alloc_padded::<Item>(padding.into());
        m.store(m.get(&self.directory), index, cell.with(Item::KEY, key).publish());
    }

    #[inline(never)]
    pub fn play<B: Barrier>(&mut self, m: &mut Mutator<'h, B>, script: &Script) -> u64 {
        script.births.iter().for_each(|&birth| self.bear(m, birth));
        let mut total = script.large.map_or(0, |large| self.replace_large(m, large));
        for cell in script.emptied.clone() {
            self.set_group(m, cell, None);
            m.poll();
        }
        for &Walk { cell, loads } in &script.walks {
            let mut item = m.follow(m.get(&self.directory), cell as usize);
            for _ in 1..loads {
                item = m.follow(item, Item::NEXT);
            }
            total += key(m, item);
            m.poll();
        }
        self.store(m, script);
        if let Some((from, at)) = script.copy.clone() {
            m.copy(m.get(&self.directory), from, m.get(&self.copied), at);
        }
        total
    }

    #[inline(always)]
    fn bear<B: Barrier>(&mut self, m: &mut Mutator<'h, B>, birth: Birth) {
        let (m, item) = m.alloc_padded::<Item>(birth.padding.into());
        let list = &self.lists[birth.list as usize];
        let next = m.try_get(list).filter(|_| !birth.begins_list);
        let item = item.with(Item::KEY, birth.key).link(Item::NEXT, next).publish();
        m.set(list, item);
        m.set(&self.newest[self.born % NEWEST], item);
        self.born += 1;
        if birth.begins_list && birth.list != List::Short {
            m.set(&self.young_value, item);
        }
        if let Some(cell) = birth.cell {
            self.set_group(m, cell as usize, Some(item));
        }
    }

    #[inline(never)]
    fn set_group<B: Barrier>(&self, m: &Mutator<'h, B>, cell: usize, group: Option<Ref<'_, Item>>) {
        m.store(m.follow(m.get(&self.directory), cell), Item::NEXT, group);
    }

    #[inline(always)]
    fn store<B: Barrier>(&self, m: &Mutator<'h, B>, script: &Script) {
        let (directory, young_value) = (m.get(&self.directory), m.get(&self.young_value));
        let (mut holder, mut previous) = (m.get(&self.holders[0]), m.get(&self.holders[1]));
        for store in &script.old_stores {
            if let Some(cell) = store.cell {
                (holder, previous) = (m.follow(directory, cell as usize), holder);
            }
            m.store(holder, Item::LINK, if store.has_young_value { young_value } else { previous });
        }
        m.set(&self.holders[0], holder);
        m.set(&self.holders[1], previous);
        for number in script.young_stores.clone() {
            // The values alternate, so that a store changes its slot.
            let item = m.get(&self.newest[number % NEWEST]);
            m.store(item, Item::LINK, if number & NEWEST == 0 { holder } else { item });
        }
    }

    #[inline(never)]
    fn replace_large<B: Barrier>(&self, m: &mut Mutator<'h, B>, Large { index, words, stamp }: Large) -> u64 {
        let replaced = self.large_stamp(m, index);
        let (m, large) = m.alloc_scalars::<u64>(words);
        m.set(&self.large[index], large.with(0, stamp).with(words - 1, !stamp).publish());
        replaced
    }

    fn large_stamp<B: Barrier>(&self, m: &Mutator<'h, B>, index: usize) -> u64 {
        let Some(large) = m.try_get(&self.large[index]) else { return 0 };
        let stamp = m.read(large, 0);
        assert!(m.read(large, m.scalar_count(large) - 1) == !stamp, "a large object's ends do not match");
        stamp >> 32
    }

    /// Of all that the thread holds.
    pub fn sum<B: Barrier>(&self, m: &mut Mutator<'h, B>, cells: Range<usize>) -> u64 {
        let mut total = 0;
        for index in cells {
            let cell = m.follow(m.get(&self.directory), index);
            let link = m.load(cell, Item::LINK).map_or(0, |link| key(m, link));
            assert!(link.is_multiple_of(KEY_FACTOR.into()), "a link refers to something that is not an item");
            total += sum_list(m, Some(cell)) + if index % 2 == 0 { link } else { 0 };
            m.poll();
        }
        let copied = m.get(&self.copied);
        for index in 0..m.length(copied) {
            total += m.load(copied, index).map_or(0, |cell| key(m, cell) ^ index as u64);
        }
        for index in 0..self.large.len() {
            total += self.large_stamp(m, index);
        }
        total + sum_list(m, m.try_get(&self.lists[List::Short as usize]))
    }
}

#[inline(never)]
fn roots<'h, const COUNT: usize>(root: &dyn Fn(usize) -> Root<'h, Item>) -> [Root<'h, Item>; COUNT] {
    std::array::from_fn(root)
}

#[inline(always)]
fn key<B: Barrier>(m: &Mutator<'_, B>, item: Ref<'_, Item>) -> u64 {
    m.read(item, Item::KEY).into()
}

#[inline(never)]
fn sum_list<B: Barrier>(m: &Mutator<'_, B>, head: Option<Ref<'_, Item>>) -> u64 {
    let (mut total, mut next) = (0, head);
    while let Some(item) = next {
        total += key(m, item);
        next = m.load(item, Item::NEXT);
    }
    total
}
