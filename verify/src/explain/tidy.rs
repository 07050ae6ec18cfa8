//! Leaves out the store buffering that makes no difference.
//!
//! A store whose thread does nothing visible until it reaches memory can be told as if it were made at
//! that moment. What remains marked as buffered or stale is then what the failure depends on.

use std::collections::{BTreeMap, VecDeque};

use super::replay::Line;
use crate::engine::{Kind, Place};

#[derive(Default)]
struct Thread {
    /// Statements and buffered stores that are not told yet.
    held_back: VecDeque<Line>,
    /// The places of its stores that were told as buffered, and have not reached memory.
    buffered: VecDeque<Place>,
}

pub fn tidy(lines: Vec<Line>) -> Vec<Line> {
    let has_buffers = lines.iter().any(|line| line.step.buffered);
    let mut threads = BTreeMap::<usize, Thread>::new();
    let mut told: Vec<Line> = Vec::new();
    for mut line in lines {
        line.step.stale &=
            !has_buffers || threads.values().any(|thread| thread.buffered.contains(&line.step.place));
        let thread = threads.entry(line.step.thread).or_default();
        if line.step.buffered || line.step.kind == Kind::Note && !thread.held_back.is_empty() {
            thread.held_back.push_back(line);
            continue;
        }
        let is_flush = line.step.kind == Kind::Flush;
        if is_flush && thread.buffered.front() == Some(&line.step.place) {
            thread.buffered.pop_front();
            told.push(line);
            continue;
        }
        while let Some(earlier) = thread.held_back.pop_front() {
            if is_flush && earlier.step.buffered {
                (line.text, line.step.kind) = (earlier.text, Kind::Store);
                break;
            }
            thread.buffered.extend(earlier.step.buffered.then_some(earlier.step.place));
            tell(&mut told, [earlier]);
        }
        told.push(line);
        // Statements with no store left to wait for.
        if !thread.held_back.iter().any(|line| line.step.buffered) {
            tell(&mut told, thread.held_back.drain(..));
        }
    }
    tell(&mut told, threads.into_values().flat_map(|thread| thread.held_back));
    // A search for a dirty card and the test of it read the same.
    told.dedup_by(|later, earlier| {
        later.step.kind == Kind::Load && (&later.actor, &later.text) == (&earlier.actor, &earlier.text)
    });
    told
}

/// Adds lines that change nothing that other threads can see.
fn tell(told: &mut Vec<Line>, lines: impl IntoIterator<Item = Line>) {
    for line in lines {
        let heap = told.last().map_or(line.heap.clone(), |last| last.heap.clone());
        told.push(Line { heap, ..line });
    }
}
