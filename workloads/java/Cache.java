import java.util.concurrent.atomic.AtomicReferenceArray;

/** One shared table with interleaved owners: old-to-young stores and contended cards. */
final class Cache implements Worker {
    static final class Entry { long key; long[] value; }

    final Rng rng;
    final AtomicReferenceArray<Object> table;
    final int thread, threads, size;

    Cache(Rng rng, int size, AtomicReferenceArray<Object> table, int thread, int threads) {
        this.rng = rng;
        this.size = size;
        this.table = table;
        this.thread = thread;
        this.threads = threads;
        for (int i = 0; i < size; i++) table.setRelease(i * threads + thread, entry(rng.next()));
    }

    static Entry entry(long key) {
        long[] value = new long[2 + (int) (key & 15)];
        value[0] = key;
        value[value.length - 1] = ~key;
        Entry entry = new Entry();
        entry.key = key;
        entry.value = value;
        return entry;
    }

    static long read(Object slot) {
        Entry entry = (Entry) slot;
        long[] value = entry.value;
        if (value[0] != entry.key || value[value.length - 1] != ~entry.key) throw new AssertionError();
        return entry.key >>> 32;
    }

    public long operation() {
        long total = 0;
        for (int i = 0; i < 8; i++) {
            Entry fresh = entry(rng.next());
            int own = rng.below(size) * threads + thread;
            total += read(table.getAcquire(own));
            table.setRelease(own, fresh);
        }
        read(table.getAcquire(rng.below(size * threads)));
        return total;
    }

    public long finish() {
        long total = 0;
        for (int i = 0; i < size; i++) total += read(table.getAcquire(i * threads + thread));
        return total;
    }
}
