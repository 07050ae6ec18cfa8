//! Which fences and orderings a check needs.

use std::collections::BTreeSet;

use gclab_runtime::memory::Ordering::SeqCst;

use crate::check::{Check, Machine, Progress, Report};
use crate::engine::Site;
use crate::explain::Counterexample;

/// What happened when the model dropped one fence, or made one access `Relaxed`.
pub struct Weakening {
    /// The fence or access.
    pub site: Site,
    /// The proof that it is needed. Without one, it may be needed all the same.
    pub counterexample: Option<Counterexample>,
    /// Why the search for one was cut short, if it was.
    pub incomplete: Option<String>,
}

impl Check {
    /// Weakens, in turn, each site that ran beside another thread in `report`, which is this check's.
    pub fn weaken(&self, report: &Report, progress: &dyn Progress) -> impl Iterator<Item = Weakening> {
        let sites: BTreeSet<_> = report.suites.iter().flat_map(|suite| &suite.sites).copied().collect();
        sites.into_iter().map(move |site| {
            // On x86 the weaker orderings are all the same instruction.
            let mut suites = std::iter::zip(&self.suites, &report.suites).filter(|(suite, ran)| {
                ran.sites.contains(&site) && (suite.machine != Machine::Tso || site.order == SeqCst)
            });
            let mut incomplete =
                suites.clone().next().is_none().then(|| "no set on loom reaches it".to_owned());
            let counterexample = suites.find_map(|(suite, _)| {
                let (ran, counterexample) = suite.run(self.limits(Some(site)), progress);
                incomplete = incomplete.take().or(ran.incomplete);
                counterexample
            });
            Weakening { site, counterexample, incomplete }
        })
    }
}
