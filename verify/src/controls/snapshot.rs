//! The shipped `satb`, with one thing left out.

use gclab_barriers::Satb;
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write, WriteKind};
use gclab_runtime::memory::{Memory, Native};
use gclab_runtime::plugin::About;
use gclab_runtime::roles::{Contract, MarkingNeeds, Roles};
use gclab_runtime::setup::BarrierSetup;
use gclab_runtime::side::{Color, Marks};

const GREY_HOLDERS_ONLY: usize = 0;
const SWAP_UNLOGGED: usize = 1;
const COPY_UNLOGGED: usize = 2;
const ON_THE_FLY: usize = 3;
const EXIT_WITHOUT_FLUSH: usize = 4;

const FLAWS: [(&str, &str); 5] = [
    ("satb-grey-holders-only", "logs the overwritten reference only if its holder is grey"),
    ("satb-swap-unlogged", "swap and compare-and-swap do not log the displaced reference"),
    ("satb-copy-unlogged", "array copy does not log the overwritten elements"),
    ("satb-on-the-fly", "a deletion barrier alone, while roots are scanned thread by thread"),
    ("exit-without-flush", "an ending thread drops its buffer"),
];

pub type GreyHoldersOnly = FlawedSatb<Native, GREY_HOLDERS_ONLY>;
pub type SwapUnlogged = FlawedSatb<Native, SWAP_UNLOGGED>;
pub type CopyUnlogged = FlawedSatb<Native, COPY_UNLOGGED>;
pub type OnTheFly = FlawedSatb<Native, ON_THE_FLY>;
pub type ExitWithoutFlush = FlawedSatb<Native, EXIT_WITHOUT_FLUSH>;

#[derive(Clone, Copy)]
pub struct FlawedSatb<M: Memory, const FLAW: usize> {
    satb: Satb<M>,
    marks: Marks<M>,
}

// SAFETY: it breaks the contract on purpose. It runs only under models, which check every address.
unsafe impl<M: Memory, const FLAW: usize> Barrier for FlawedSatb<M, FLAW> {
    type Memory = M;
    type On<N: Memory> = FlawedSatb<N, FLAW>;
    type Thread = <Satb<M> as Barrier>::Thread;

    const ABOUT: About = About { name: FLAWS[FLAW].0, summary: FLAWS[FLAW].1, settings: &[] };
    const CONTRACT: Contract =
        Contract::marking(MarkingNeeds { roots_in_one_pause: FLAW != ON_THE_FLY, ..MarkingNeeds::SNAPSHOT });

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self { satb: Satb::new(setup), marks: setup.marks() }
    }

    fn roles(self) -> Roles {
        self.satb.roles()
    }

    fn write<R>(&self, thread: &Self::Thread, write: Write, commit: impl FnOnce() -> R) -> R {
        let skips = match FLAW {
            GREY_HOLDERS_ONLY => self.marks.color(write.holder) != Color::Grey,
            SWAP_UNLOGGED => write.kind != WriteKind::Store,
            _ => false,
        };
        if skips { commit() } else { self.satb.write(thread, write, commit) }
    }

    fn copy<R>(&self, thread: &Self::Thread, copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        if FLAW == COPY_UNLOGGED { commit() } else { self.satb.copy(thread, copy, commit) }
    }

    fn flush(&self, thread: &Self::Thread) {
        self.satb.flush(thread);
    }

    fn exit(&self, thread: &Self::Thread) {
        if FLAW != EXIT_WITHOUT_FLUSH {
            self.satb.exit(thread);
        }
    }
}
