//! Memory to allocate from.

use gclab_runtime::address::{Address, Area};
use gclab_runtime::collector::{Buffer, Need, OutOfMemory};
use gclab_runtime::context::{Context, Stopped};
use gclab_runtime::memory::{Memory, Monitor};

/// Hands out buffers to any thread.
pub trait Space: Send + Sync + 'static {
    /// Adds buffers, of which the first meets the need, or returns false.
    fn take(&self, need: Need, buffers: &mut Vec<Buffer>) -> bool;

    /// Takes back what it can of the buffers' unused parts.
    fn give_back(&self, buffers: &[Buffer]);

    /// How many granules it has to give.
    fn free_granules(&self) -> usize;

    /// An area that holds all its objects.
    fn used(&self) -> Area;

    /// How much of it has been handed out and not freed.
    fn occupied_bytes(&self) -> u64 {
        self.used().bytes() as u64
    }

    /// Becomes `area`, full below `top` and empty above.
    fn reset(&self, area: Area, top: Address);
}

/// No buffer takes more than this share of a space, so that a small one serves many threads.
pub(crate) const BUFFERS_PER_SPACE: usize = 32;

/// A space that fills from the bottom.
pub struct BumpSpace<M: Memory>(M::Monitor<Buffer>);

impl<M: Memory> BumpSpace<M> {
    /// An empty space.
    pub fn new(area: Area) -> Self {
        Self(Monitor::new(Buffer::new(area)))
    }
}

impl<M: Memory> Space for BumpSpace<M> {
    fn take(&self, need: Need, buffers: &mut Vec<Buffer>) -> bool {
        self.0.with(|space| {
            let taken =
                space.unused().split(need.at_most(space.area.granules() / BUFFERS_PER_SPACE).wanted).0;
            let fits = taken.granules() >= need.least;
            if fits {
                space.top = taken.end;
                buffers.push(Buffer::new(taken));
            }
            fits
        })
    }

    fn give_back(&self, buffers: &[Buffer]) {
        self.0.with(|space| {
            for buffer in buffers.iter().rev() {
                if buffer.area.end == space.top && buffer.area.start >= space.area.start {
                    space.top = buffer.top;
                }
            }
        });
    }

    fn free_granules(&self) -> usize {
        self.0.with(|space| space.unused().granules())
    }

    fn used(&self) -> Area {
        self.0.with(|space| space.used())
    }

    fn reset(&self, area: Area, top: Address) {
        self.0.with(|space| *space = Buffer { area, top });
    }
}

/// Whether a full collection that leaves `free` granules has freed enough. With less than 2% of the
/// heap a program would do little but collect, so it is out of memory instead.
pub fn is_worth_going_on(free: usize, heap: Area) -> bool {
    free >= heap.granules() / 50
}

/// Tries `take`, and failing that runs `collect` in a pause. That takes the memory itself, before
/// other threads can, or returns false for out of memory.
pub fn take_or_collect<M: Memory>(
    context: &Context<'_, M>,
    buffers: &mut Vec<Buffer>,
    take: impl Fn(&mut Vec<Buffer>) -> bool,
    collect: impl Fn(&Stopped<'_, M>, &mut Vec<Buffer>) -> bool,
) -> Result<(), OutOfMemory> {
    while !take(buffers) {
        if let Some(succeeded) = context.try_pause("full", |stopped| collect(stopped, buffers)) {
            return succeeded.then_some(()).ok_or(OutOfMemory);
        }
    }
    Ok(())
}
