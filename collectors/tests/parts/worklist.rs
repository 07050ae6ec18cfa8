use std::collections::BTreeSet;

use gclab_collectors::parts::worklist::Worklist;
use proptest::prelude::*;

#[derive(Clone, Copy, Debug)]
enum Step {
    Push,
    PushDelayed,
    Extend,
    Pop,
    PopReady,
    TakeHalf,
}

const STEPS: &[Step] =
    &[Step::Push, Step::PushDelayed, Step::Extend, Step::Pop, Step::PopReady, Step::TakeHalf];

/// A worklist of distinct numbers, and the set that it should hold.
#[derive(Default)]
struct Modelled {
    list: Worklist<usize>,
    held: BTreeSet<usize>,
    made: usize,
}

impl Modelled {
    /// Applies `step` to `count` tasks.
    fn apply(&mut self, step: Step, count: usize) {
        let available = count.min(self.held.len());
        match step {
            Step::Push => self.make(count).into_iter().for_each(|task| self.list.push(task)),
            Step::PushDelayed => self.make(count).into_iter().for_each(|task| self.list.push_delayed(task)),
            Step::Extend => {
                let tasks = self.make(count);
                self.list.extend(tasks);
            }
            Step::Pop => {
                assert_eq!(self.remove(|list| (0..count).map_while(|_| list.pop()).collect()), available)
            }
            Step::PopReady => _ = self.remove(|list| (0..count).map_while(|_| list.pop_ready()).collect()),
            Step::TakeHalf => {
                let half = self.held.len().div_ceil(2);
                assert_eq!(self.remove(Worklist::take_half), half);
            }
        }
        assert_eq!((self.list.len(), self.list.is_empty()), (self.held.len(), self.held.is_empty()));
    }

    fn make(&mut self, count: usize) -> Vec<usize> {
        let tasks = self.made..self.made + count;
        self.made = tasks.end;
        self.held.extend(tasks.clone());
        tasks.collect()
    }

    fn remove(&mut self, take: impl FnOnce(&mut Worklist<usize>) -> Vec<usize>) -> usize {
        let tasks = take(&mut self.list);
        tasks.iter().for_each(|task| assert!(self.held.remove(task), "task {task} came twice"));
        tasks.len()
    }
}

proptest! {
    #![proptest_config(crate::seeded(1000))]

    #[test]
    fn every_task_comes_out_once(
        steps in prop::collection::vec((prop::sample::select(STEPS), 0..70usize), 1..40),
    ) {
        let mut modelled = Modelled::default();
        steps.into_iter().for_each(|(step, count)| modelled.apply(step, count));
        modelled.apply(Step::Pop, modelled.made + 1);
    }
}
