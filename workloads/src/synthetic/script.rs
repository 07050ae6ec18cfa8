//! One operation, decided and not yet done.

use std::ops::Range;

/// Every key is a multiple of this, so that one that is read in a race can be checked too.
pub const KEY_FACTOR: u32 = 251;

/// Cells are named by their index in the directory.
#[derive(Default)]
pub struct Script {
    pub births: Vec<Birth>,
    /// Cells that lose their groups.
    pub emptied: Range<usize>,
    pub large: Option<Large>,
    pub walks: Vec<Walk>,
    pub old_stores: Vec<OldStore>,
    /// Numbers the stores into the newest items.
    pub young_stores: Range<usize>,
    /// The part of the directory to copy, and where in the thread's own array it goes.
    pub copy: Option<(Range<usize>, usize)>,
}

/// The lists that a thread is building.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum List {
    /// Short-lived items, which die when the next such list begins.
    Short,
    /// The next group.
    Group,
    /// One item for old-to-young stores, while groups are too rare to supply them.
    Lone,
}

#[derive(Clone, Copy)]
pub struct Birth {
    pub key: u32,
    pub padding: u16,
    pub list: List,
    pub begins_list: bool,
    /// The cell that takes the group which this item completes.
    pub cell: Option<u32>,
}

#[derive(Clone, Copy)]
pub struct Large {
    /// Which of those that are kept it replaces.
    pub index: usize,
    pub words: usize,
    pub stamp: u64,
}

/// Loads a cell, and then the first items of its group.
#[derive(Clone, Copy)]
pub struct Walk {
    pub cell: u32,
    pub loads: u32,
}

/// A store into a cell.
#[derive(Clone, Copy)]
pub struct OldStore {
    /// Without one, there is no load to spare, and the last cell is written again.
    pub cell: Option<u32>,
    pub has_young_value: bool,
}
