//! Seeded property tests of what collectors are made of, each against a plain model.

mod area_scanner;
mod bare;
mod bitmap;
mod free_lists;
mod header;
mod marker;
mod remembered_sets;
mod worklist;

use proptest::test_runner::{Config, RngSeed};

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
