//! The sets for a collector from another crate, of which the checker knows only the `Collector` trait.

use gclab_runtime::collector::Request;
use gclab_runtime::plugin::Role;
use gclab_runtime::roles::Precision;

use super::{ALL, Suites, Tier, allocating, collecting, everything, new_check, plain, without_barrier};
use crate::check::Check;
use crate::check::Machine::{Loom, Tso};
use crate::scenario::generate::Shape;
use crate::stage::{Added, Host, Overlap, Stage};
use crate::subject::Subject;

/// No set does this, so a collector that needs it is never called safe.
pub const UNRACED: &str =
    "a race with the collector's own thread, which is checked only in built-in collectors";

pub fn check(added: &'static Added, subjects: &[Subject], tier: Tier) -> Check {
    let host = Host::Added(added);
    let stage = Stage::new(host, Overlap::BeforePauses(&[Request::Young, Request::Full]));
    let stage = Stage { heap_bytes: Some(8 << 10), ..stage };
    let two_workers = Stage { gc_threads: 2, ..stage.clone() };
    let shaped = |shape| Shape { generations: host.has_generations(), ..shape };

    let (mut list, mut is_concurrent) = (Vec::new(), added.needs(Role::Marking) || added.needs(Role::Load));
    for subject in [&without_barrier()].into_iter().chain(subjects) {
        let mut suites = Suites::new(subject);
        suites.add(Tso, &stage, shaped(everything(3, 1, &[2])), tier.pick(200, 2_000, ALL));
        suites.add(Tso, &stage, shaped(collecting(allocating(2, 2, &[3]))), tier.pick(200, 2_000, 30_000));
        suites.add(Tso, &stage, shaped(collecting(allocating(2, 1, &[2, 2]))), tier.pick(10, 20, 500));
        suites.add(Loom(1), &stage, shaped(collecting(allocating(2, 1, &[2, 2]))), tier.pick(2, 4, 50));
        suites.add(Loom(2), &two_workers, shaped(plain(3, 2, &[])), tier.pick(10, 30, 400));
        is_concurrent |= !suites.list.is_empty() && subject.contract.remembering == Some(Precision::Regions);
        list.extend(suites.list);
    }
    let about = host.collector::<crate::engine::Tso>().about();
    let required_paths = is_concurrent.then_some(UNRACED).into_iter().collect();
    Check { required_paths, ..new_check(about.name, about.summary, list) }
}
