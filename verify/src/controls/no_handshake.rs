//! The shipped `g1-two-tables`, whose request for a handshake is ignored.

use gclab_barriers::G1TwoTables;
use gclab_runtime::address::{Area, Slot};
use gclab_runtime::barrier::{ArrayCopy, Barrier, Write};
use gclab_runtime::memory::{Memory, Native};
use gclab_runtime::plugin::About;
use gclab_runtime::roles::{Contract, Refinery, RegionRemembering, Roles};
use gclab_runtime::setup::BarrierSetup;

#[derive(Clone, Copy)]
pub struct NoHandshake<M: Memory = Native>(G1TwoTables<M>);

// SAFETY: it breaks the contract on purpose. It runs only under models, which check every address.
unsafe impl<M: Memory> Barrier for NoHandshake<M> {
    type Memory = M;
    type On<N: Memory> = NoHandshake<N>;
    type Thread = ();

    const ABOUT: About = About {
        name: "two-tables-no-handshake",
        summary: "the retired card table is swept before every thread has switched",
        settings: G1TwoTables::<M>::ABOUT.settings,
    };
    const CONTRACT: Contract = G1TwoTables::<M>::CONTRACT;

    fn new(setup: &mut BarrierSetup<'_, '_, M>) -> Self {
        Self(G1TwoTables::new(setup))
    }

    fn roles(self) -> Roles {
        Roles::regions(Hasty(self.0.roles().regions.expect("it remembers by region")))
    }

    fn write<R>(&self, (): &(), write: Write, commit: impl FnOnce() -> R) -> R {
        self.0.write(&(), write, commit)
    }

    fn copy<R>(&self, (): &(), copy: ArrayCopy<M>, commit: impl FnOnce() -> R) -> R {
        self.0.copy(&(), copy, commit)
    }
}

struct Hasty<T>(T);

impl Refinery for Hasty<&dyn Refinery> {
    fn handshake(&self) {}

    fn poll(&self) -> bool {
        self.0.poll()
    }
}

impl RegionRemembering for Hasty<Box<dyn RegionRemembering>> {
    fn refine(&self, refinery: &dyn Refinery) {
        self.0.refine(&Hasty(refinery));
    }

    fn take(&self, condemned: &[usize], visit: &mut dyn FnMut(Area)) {
        self.0.take(condemned, visit);
    }

    fn record(&self, areas: &mut dyn Iterator<Item = Area>) {
        self.0.record(areas);
    }

    fn changed(&self, region: usize) {
        self.0.changed(region);
    }

    fn covers(&self, slot: Slot, region: usize) -> bool {
        self.0.covers(slot, region)
    }

    fn cards_into(&self, region: usize) -> usize {
        self.0.cards_into(region)
    }

    fn report(&self, count: &mut dyn FnMut(&'static str, u64)) {
        self.0.report(count);
    }
}
