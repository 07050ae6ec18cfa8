//! One worker's private tasks.

/// Tracing is bound by cache misses, so an item whose memory has only just been prefetched waits
/// behind this many others.
const DELAY: usize = 32;

/// A short queue that gives up its oldest item when it is full.
pub struct DelayLine<T> {
    ring: [Option<T>; DELAY],
    /// These count up for ever; entries `oldest..next` of the ring are in use.
    next: usize,
    oldest: usize,
}

impl<T: Copy> Default for DelayLine<T> {
    fn default() -> Self {
        Self { ring: [None; DELAY], next: 0, oldest: 0 }
    }
}

impl<T: Copy> DelayLine<T> {
    /// Adds an item, and returns the one that has waited long enough.
    #[inline(always)]
    pub fn push(&mut self, item: T) -> Option<T> {
        let ready = self.ring[self.next % DELAY].replace(item);
        self.next += 1;
        self.oldest += usize::from(ready.is_some());
        ready
    }

    /// The oldest item.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        let item = self.ring[self.oldest % DELAY].take()?;
        self.oldest += 1;
        Some(item)
    }
}

/// A stack, for depth-first order, with a delay line in front of it.
pub struct Worklist<T> {
    stack: Vec<T>,
    delayed: DelayLine<T>,
}

impl<T: Copy> Default for Worklist<T> {
    fn default() -> Self {
        Self { stack: Vec::new(), delayed: DelayLine::default() }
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
        if let Some(ready) = self.delayed.push(task) {
            self.stack.push(ready);
        }
    }

    /// A task that is ready.
    #[inline(always)]
    pub fn pop_ready(&mut self) -> Option<T> {
        self.stack.pop()
    }

    /// A task, ready if possible.
    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        self.stack.pop().or_else(|| self.delayed.pop())
    }

    /// Adds tasks.
    pub fn extend(&mut self, tasks: Vec<T>) {
        self.stack.extend(tasks);
    }

    /// How many tasks it holds.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.stack.len() + self.delayed.next - self.delayed.oldest
    }

    /// Whether it holds none.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.stack.is_empty() && self.delayed.next == self.delayed.oldest
    }

    /// Removes every task, the oldest first.
    pub fn take_all(&mut self) -> Vec<T> {
        let mut tasks = std::mem::take(&mut self.stack);
        tasks.extend(std::iter::from_fn(|| self.delayed.pop()));
        tasks
    }

    /// Removes every second task. The oldest tend to lead to the most work, so both sides get some of those.
    pub fn take_half(&mut self) -> Vec<T> {
        let (mut tasks, mut is_kept) = (self.take_all(), true);
        let is_taken = |_: &mut T| {
            is_kept = !is_kept;
            !is_kept
        };
        let taken = tasks.extract_if(.., is_taken).collect();
        self.stack = tasks;
        taken
    }
}
