/** SplitMix64. */
final class Rng {
    long state;

    Rng(long seed, int thread) { state = seed * 1_000_003L + thread; }

    long next() {
        long z = state += 0x9E3779B97F4A7C15L;
        z = (z ^ (z >>> 30)) * 0xBF58476D1CE4E5B9L;
        z = (z ^ (z >>> 27)) * 0x94D049BB133111EBL;
        return z ^ (z >>> 31);
    }

    int below(int bound) { return (int) (((next() >>> 32) * bound) >>> 32); }
}
