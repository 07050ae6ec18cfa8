/** A window of 1 KiB messages in which the oldest dies first. */
final class Ring implements Worker {
    final Rng rng;
    final long[][] window;
    int cursor;

    Ring(Rng rng, int size) {
        this.rng = rng;
        window = new long[size][];
        for (int i = 0; i < size; i++) window[i] = message();
    }

    long[] message() {
        long[] words = new long[128];
        long stamp = rng.next() >>> 32;
        for (int i = 0; i < words.length; i++) words[i] = stamp + i;
        return words;
    }

    public long operation() {
        long total = 0;
        for (int i = 0; i < 4; i++) {
            long[] fresh = message();
            total += window[cursor][cursor & 127];
            window[cursor] = fresh;
            if (++cursor == window.length) cursor = 0;
        }
        return total;
    }

    public long finish() {
        long total = 0;
        for (long[] words : window) total += words[127];
        return total;
    }
}
