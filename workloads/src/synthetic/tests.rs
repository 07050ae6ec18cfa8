//! Each setting does to the scripts what it says. The profile's tests measure the same on a heap.

use std::collections::HashMap;

use gclab_runtime::options::Options;

use super::Synthetic;
use super::author::Author;
use super::distribution::ITEM_BYTES;
use super::script::{Birth, List, Script};
use crate::{Plan, Workload};

const OPS: usize = 20_000;

/// The first of two threads, with its cells filled.
fn author(options: Options) -> Author {
    let plan = Plan::new(&Synthetic::ABOUT, &options.with("size", 1 << 20), 2, 1).unwrap();
    let mut author = Author::new(&plan.part(0));
    for _ in 0..author.cells {
        author.fill_a_cell();
    }
    author
}

fn with(name: &str, value: impl Into<gclab_runtime::options::Value>) -> Options {
    Options::default().with(name, value)
}

fn mean(author: &mut Author, ops: usize, count: impl Fn(&Script) -> usize) -> f64 {
    (0..ops).map(|_| count(author.next_operation())).sum::<usize>() as f64 / ops as f64
}

fn births(options: Options, ops: usize) -> Vec<Birth> {
    let mut author = author(options);
    (0..ops).flat_map(|_| author.next_operation().births.clone()).collect()
}

fn bytes(birth: &Birth) -> usize {
    ITEM_BYTES + 8 * usize::from(birth.padding)
}

fn replaced(script: &Script) -> usize {
    script.births.iter().filter(|birth| birth.cell.is_some()).count()
}

fn loads(script: &Script) -> usize {
    let walked: u32 = script.walks.iter().map(|walk| walk.loads).sum();
    replaced(script) + walked as usize + script.old_stores.iter().filter(|store| store.cell.is_some()).count()
}

fn stores(script: &Script) -> usize {
    replaced(script) + script.old_stores.len() + script.young_stores.len()
}

#[track_caller]
fn assert_near(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance, "{actual} is not within {tolerance} of {expected}");
}

fn share_above(values: &[f64], bound: f64) -> f64 {
    values.iter().filter(|&&value| value > bound).count() as f64 / values.len() as f64
}

/// Each shape, with its shares above half its mean and above three times its mean.
const SHAPES: [(&str, f64, f64); 4] =
    [("fixed", 1.0, 0.0), ("uniform", 0.75, 0.0), ("exponential", 0.607, 0.05), ("pareto", 0.444, 0.0625)];

#[track_caller]
fn assert_shape(values: &[f64], above_half: f64, above_thrice: f64) {
    assert_near(values.iter().sum::<f64>() / values.len() as f64, 1.0, 0.04);
    assert_near(share_above(values, 0.5), above_half, 0.02);
    assert_near(share_above(values, 3.0), above_thrice, 0.01);
}

#[test]
fn sizes_have_their_mean_and_shape() {
    for (shape, above_half, above_thrice) in SHAPES {
        let padded = births(with("sizes", shape).with("object_size", 528), OPS);
        let paddings: Vec<_> = padded.iter().map(|birth| f64::from(birth.padding) / 64.0).collect();
        assert_shape(&paddings, above_half, above_thrice);
        for size in [16, 21, 4096] {
            let births = births(with("sizes", shape).with("object_size", size), OPS);
            let mean = births.iter().map(bytes).sum::<usize>() as f64 / births.len() as f64;
            assert_near(mean / size as f64, 1.0, 0.01);
        }
    }
}

#[test]
fn long_lives_have_their_shape() {
    for (shape, above_half, above_thrice) in SHAPES {
        let options = with("lifetimes", shape).with("survival", 1.0);
        let cells = author(options.clone()).cells as f64;
        let mut born = HashMap::new();
        let replacements = births(options, 10 * OPS).into_iter().filter_map(|birth| birth.cell).enumerate();
        let lives: Vec<_> = replacements
            .filter_map(|(now, cell)| Some((now - born.insert(cell, now)?) as f64 / cells))
            .collect();
        assert_shape(&lives, above_half, above_thrice);
    }
}

#[test]
fn the_share_that_survives_comes_in_groups() {
    for (survival, group) in [(0.0, 8), (0.03, 1), (0.5, 20), (1.0, 3)] {
        let births = births(with("survival", survival).with("group", group).with("allocations", 5), OPS);
        assert_eq!(births.len(), 5 * OPS);
        let survivors = births.iter().filter(|birth| birth.list == List::Group).count();
        assert_near(survivors as f64, survival * births.len() as f64, 1.0);
        assert_eq!(births.iter().filter(|birth| birth.cell.is_some()).count(), survivors / group as usize);
    }
}

#[test]
fn short_lives_have_their_mean() {
    for lifetime in [2_000, 100_000] {
        let (mut clock, mut alive, mut lives) = (0, Vec::new(), Vec::new());
        for birth in births(with("short_lifetime", lifetime), OPS) {
            clock += bytes(&birth);
            if birth.list == List::Short {
                if birth.begins_list {
                    lives.extend(alive.drain(..).map(|born| clock - born));
                }
                alive.push(clock);
            }
        }
        assert_near(lives.iter().sum::<usize>() as f64 / lives.len() as f64 / lifetime as f64, 1.0, 0.03);
    }
}

#[test]
fn loads_and_stores_are_independent() {
    for (wanted_loads, wanted_stores) in [(120, 8), (1, 64), (500, 2), (7, 7)] {
        let options = with("loads", wanted_loads).with("stores", wanted_stores);
        assert_near(mean(&mut author(options.clone()), OPS, loads), wanted_loads as f64, 0.01);
        assert_near(mean(&mut author(options), OPS, stores), wanted_stores as f64, 0.01);
    }
}

#[test]
fn stores_have_their_shares() {
    for (young, old, cross, expected_old) in
        [(0.1, 0.2, 0.0, 0.2), (0.5, 0.0, 0.25, 0.0), (0.1, 0.2, 0.9, 0.825), (0.9, 0.5, 0.5, 0.1)]
    {
        let options = with("old_to_young", young).with("old_to_old", old).with("cross_thread", cross);
        let share = |count: &dyn Fn(&Script) -> usize| mean(&mut author(options.clone()), OPS, count) / 8.0;
        let of_young =
            |script: &Script| script.old_stores.iter().filter(|store| store.has_young_value).count();
        assert_near(share(&|script| replaced(script) + of_young(script)), young, 0.001);
        assert_near(share(&|script| script.old_stores.len() - of_young(script)), expected_old, 0.001);
        let own = author(options.clone()).cells as u32;
        let foreign =
            |script: &Script| script.old_stores.iter().filter(|store| store.cell >= Some(own)).count();
        assert_near(share(&foreign), cross, 0.001);
    }
}

#[test]
fn the_hot_part_gets_its_share() {
    for locality in [0.0, 0.6, 1.0] {
        let mut author = author(with("locality", locality).with("hot_size", 1 << 16).with("stores", 0));
        let eighth = author.cells as u32 / 8;
        let hot =
            mean(&mut author, OPS, |script| script.walks.iter().filter(|walk| walk.cell < eighth).count());
        assert_near(hot / 14.0, locality + (1.0 - locality) / 8.0, 0.01);
    }
}

#[test]
fn copies_and_large_objects_come_at_their_rates() {
    let copied = |script: &Script| script.copy.as_ref().map_or(0, |(from, _)| from.len());
    assert_near(mean(&mut author(with("copies", 0.25).with("copy_length", 100)), OPS, copied), 25.0, 0.01);
    let large = |script: &Script| script.large.map_or(0, |large| 8 + 8 * large.words);
    assert_near(
        mean(&mut author(with("large_objects", 0.5).with("large_size", 4096)), OPS, large),
        2048.0,
        0.01,
    );
}

#[test]
fn every_second_phase_differs() {
    let options = with("phase_ops", 2000).with("phase_allocations", 3.0).with("phase_accesses", 0.5);
    let mut author = author(options.with("phase_drop", 0.75).with("survival", 0.0));
    for (allocations, stores_per_op, filled) in
        [(16.0, 8.0, 1.0), (48.0, 4.0, 0.25), (16.0, 8.0, 1.0), (48.0, 4.0, 0.25)]
    {
        mean(&mut author, 250, loads);
        assert_near(author.births.filled() as f64 / author.cells as f64, filled, 0.01);
        assert_eq!(mean(&mut author, 250, |script| script.births.len()), allocations);
        assert_near(mean(&mut author, 500, stores), stores_per_op, 0.01);
    }
}

#[test]
fn a_burst_ends_each_period() {
    let mut author = author(with("burst_every", 200).with("burst_share", 0.2).with("burst_allocations", 5.0));
    for (ops, allocations) in [(80, 16.0), (20, 80.0), (80, 16.0), (20, 80.0)] {
        assert_eq!(mean(&mut author, ops, |script| script.births.len()), allocations);
    }
}
