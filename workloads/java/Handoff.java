import java.util.concurrent.atomic.AtomicReferenceArray;

/** Threads exchange lists through shared mailboxes: atomic swap and compare-and-swap. */
final class Handoff implements Worker {
    static final class Cell { Cell next; int value; }

    final Rng rng;
    final AtomicReferenceArray<Object> mailboxes;
    final int thread, threads, size;

    Handoff(Rng rng, int size, AtomicReferenceArray<Object> mailboxes, int thread, int threads) {
        this.rng = rng;
        this.size = size;
        this.mailboxes = mailboxes;
        this.thread = thread;
        this.threads = threads;
        for (int i = 0; i < size; i++) mailboxes.setRelease(i * threads + thread, list());
    }

    Cell list() {
        int value = rng.below(1 << 20);
        Cell head = null;
        for (int i = 0; i < 32; i++) {
            Cell cell = new Cell();
            cell.value = value + i;
            cell.next = head;
            head = cell;
        }
        return head;
    }

    static long sum(Object head) {
        long total = 0;
        for (Cell cell = (Cell) head; cell != null; cell = cell.next) total += cell.value;
        return total;
    }

    public long operation() {
        Cell first = list();
        long total = sum(mailboxes.getAndSet(rng.below(size * threads), first));
        Cell second = list();
        int slot = rng.below(size * threads);
        Object taken;
        do taken = mailboxes.getAcquire(slot); while (!mailboxes.compareAndSet(slot, taken, second));
        return total + sum(taken);
    }

    public long finish() {
        long total = 0;
        for (int i = 0; i < size; i++) total += sum(mailboxes.getAcquire(i * threads + thread));
        return total;
    }
}
