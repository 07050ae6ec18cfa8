//! What each region is used for, and how full it is.

use gclab_runtime::address::{Address, Area, Object};
use gclab_runtime::arena::Arena;
use gclab_runtime::collector::{Buffer, Need};
use gclab_runtime::memory::Memory;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Free,
    Eden,
    Survivor,
    Old,
    /// Holds all or part of one object, which begins at the bottom of region `first`.
    Humongous {
        first: usize,
    },
}

pub struct RegionTable {
    uses: Vec<Use>,
    /// Each region, filled up to its top.
    fillings: Vec<Buffer>,
    region_granules: usize,
    free: usize,
    /// No region below this one is free.
    lowest_free: usize,
    /// For eden, survivors and old objects, the region that is being filled.
    open: [Option<usize>; 3],
    /// Survivor regions made since the young ones were closed.
    new_survivors: usize,
}

fn open_index(usage: Use) -> Option<usize> {
    [Use::Eden, Use::Survivor, Use::Old].iter().position(|&other| other == usage)
}

impl RegionTable {
    /// Free regions over a `heap`. A remainder is not used.
    pub fn new(heap: Area, region_granules: usize) -> Self {
        let count = heap.end.0 / region_granules;
        let area = |region| Area::new(Address(region * region_granules), region_granules).within(heap);
        let fillings = (0..count).map(|region| Buffer::new(area(region))).collect();
        Self {
            uses: vec![Use::Free; count],
            fillings,
            region_granules,
            free: count,
            lowest_free: 0,
            open: [None; 3],
            new_survivors: 0,
        }
    }

    pub fn usage(&self, region: usize) -> Use {
        self.uses[region]
    }

    /// The regions whose use `matches`.
    pub fn select(&self, matches: impl Fn(Use) -> bool) -> Vec<usize> {
        (0..self.uses.len()).filter(|&region| matches(self.uses[region])).collect()
    }

    /// The part of a region that has been handed out.
    pub fn used(&self, region: usize) -> Area {
        self.fillings[region].used()
    }

    pub fn occupied_bytes(&self) -> u64 {
        self.fillings.iter().map(|filling| filling.used().bytes() as u64).sum()
    }

    pub fn free_count(&self) -> usize {
        self.free
    }

    pub fn old_count(&self) -> usize {
        self.uses.iter().filter(|usage| matches!(usage, Use::Old | Use::Humongous { .. })).count()
    }

    /// Makes a region empty, and open if such regions are filled bit by bit.
    pub fn assign(&mut self, region: usize, usage: Use) {
        let before = std::mem::replace(&mut self.uses[region], usage);
        self.free = self.free + usize::from(usage == Use::Free) - usize::from(before == Use::Free);
        self.lowest_free = self.lowest_free.min(region);
        self.new_survivors += usize::from(usage == Use::Survivor);
        self.fillings[region] = Buffer::new(self.fillings[region].area);
        self.open.iter_mut().for_each(|open| _ = open.take_if(|open| *open == region));
        open_index(usage).inspect(|&index| self.open[index] = Some(region));
    }

    /// Stops filling the young regions, which are about to be evacuated.
    pub fn close_young(&mut self) {
        self.open = [None, None, self.open[2]];
        self.new_survivors = 0;
    }

    pub fn new_survivors(&self) -> usize {
        self.new_survivors
    }

    /// Stops filling the open old region, so that it can be freed or evacuated.
    pub fn close_old(&mut self) {
        self.open[2] = None;
    }

    /// The lowest free region, which leaves the runs at the top to humongous objects.
    fn free_region(&mut self) -> Option<usize> {
        self.lowest_free +=
            self.uses[self.lowest_free..].iter().take_while(|&&usage| usage != Use::Free).count();
        Some(self.lowest_free).filter(|&region| region < self.uses.len())
    }

    /// The first of the highest `count` free regions in a row. Region 0 is a granule short, and never one.
    fn free_run(&self, count: usize) -> Option<usize> {
        let mut length = 0;
        (1..self.uses.len()).rev().find(|&region| {
            length = if self.uses[region] == Use::Free { length + 1 } else { 0 };
            length == count
        })
    }

    /// Takes memory from the open region of `usage`, or from a new one if it `may_open` that. Like the next two, it
    /// tells of each region that it has `assigned`.
    pub fn take(
        &mut self,
        usage: Use,
        need: Need,
        may_open: bool,
        assigned: impl FnOnce(usize, Use),
    ) -> Option<Buffer> {
        self.bump(usage, need).or_else(|| {
            let region = self.free_region().filter(|_| may_open)?;
            self.assign(region, usage);
            assigned(region, usage);
            self.bump(usage, need)
        })
    }

    /// Takes a run of no more than `most` regions for one object.
    pub fn take_humongous(
        &mut self,
        granules: usize,
        most: usize,
        mut assigned: impl FnMut(usize, Use),
    ) -> Option<Buffer> {
        let count = granules.div_ceil(self.region_granules);
        let first = self.free_run(count).filter(|_| count <= most)?;
        for region in first..first + count {
            self.assign(region, Use::Humongous { first });
            assigned(region, Use::Humongous { first });
        }
        let area = Area::new(self.fillings[first].area.start, granules);
        self.fill(area);
        Some(Buffer::new(area))
    }

    /// Lays free regions over the areas that a compaction has `filled`.
    pub fn lay_over<M: Memory>(
        &mut self,
        arena: &Arena<M>,
        filled: &[Area],
        mut assigned: impl FnMut(usize, Use),
    ) {
        for &area in filled {
            let (first, object) = (area.start.0 / self.region_granules, Object::at(area.start));
            let is_humongous = arena.granules(object, arena.header(object)) > self.region_granules / 2;
            let usage = if is_humongous { Use::Humongous { first } } else { Use::Old };
            for region in first..area.end.0.div_ceil(self.region_granules) {
                if self.uses[region] == Use::Free {
                    self.assign(region, usage);
                    assigned(region, usage);
                }
            }
            self.fill(area);
        }
    }

    fn bump(&mut self, usage: Use, need: Need) -> Option<Buffer> {
        let filling = &mut self.fillings[self.open[open_index(usage)?]?];
        let taken =
            Some(filling.unused().split(need.wanted).0).filter(|taken| taken.granules() >= need.least)?;
        filling.top = taken.end;
        Some(Buffer::new(taken))
    }

    pub fn give_back(&mut self, buffer: Buffer) {
        let filling = &mut self.fillings[buffer.area.start.0 / self.region_granules];
        if filling.top == buffer.area.end && buffer.top <= filling.top {
            filling.top = buffer.top;
        }
    }

    /// Raises the top of each region that `area` reaches into.
    pub fn fill(&mut self, area: Area) {
        for filling in
            &mut self.fillings[area.start.0 / self.region_granules..area.end.0.div_ceil(self.region_granules)]
        {
            filling.top = Address(area.end.0.min(filling.area.end.0));
        }
    }
}
