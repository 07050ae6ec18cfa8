//! One worker's private tasks.

/// Tracing is bound by cache misses, so a task whose object has only just been prefetched waits
/// behind this many others.
const DELAY: usize = 32;

/// A stack, for depth-first order, with a delay line in front of it.
pub struct Worklist<T> {
    stack: Vec<T>,
    delayed: [Option<T>; DELAY],
    /// Counts up for ever; entries `oldest..next` of the ring are in use.
    next: usize,
    oldest: usize,
}

impl<T: Copy> Default for Worklist<T> {
    fn default() -> Self {
        Self { stack: Vec::new(), delayed: [None; DELAY], next: 0, oldest: 0 }
    }
}

impl<T: Copy> Worklist<T> {
    /// Adds a task to do next.
    #[inline(always)]
    pub fn push(&mut self, task: T) {
        self.stack.push(task);
    }

    /// Adds a task to do once its memory has had time to arrive.
    #[inline(always)]
    pub fn push_delayed(&mut self, task: T) {
        if let Some(ready) = self.delayed[self.next % DELAY].replace(task) {
            self.stack.push(ready);
            self.oldest += 1;
        }
        self.next += 1;
    }

    /// A task that is ready.
    #[inline(always)]
    pub fn pop_ready(&mut self) -> Option<T> {
        self.stack.pop()
    }

    /// A task, ready if possible.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        self.stack.pop().or_else(|| {
            let task = self.delayed[self.oldest % DELAY].take()?;
            self.oldest += 1;
            Some(task)
        })
    }

    /// Adds tasks.
    pub fn extend(&mut self, tasks: Vec<T>) {
        self.stack.extend(tasks);
    }

    /// How many tasks it holds.
    pub fn len(&self) -> usize {
        self.stack.len() + self.next - self.oldest
    }

    /// Whether it holds none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Removes `count` tasks, the oldest first: they tend to lead to the most work.
    pub fn split_off(&mut self, count: usize) -> Vec<T> {
        let mut tasks: Vec<T> = self.stack.drain(..count.min(self.stack.len())).collect();
        let missing = count - tasks.len();
        tasks.extend(std::iter::from_fn(|| self.pop()).take(missing));
        tasks
    }
}
