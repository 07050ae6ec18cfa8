import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import java.util.StringJoiner;

/** Counts in the buckets of a three-digit HdrHistogram. They lie outside the heap, as gclab's do. */
final class Latencies {
    private static final int BITS = 10;
    private static final int BUCKETS = (Long.SIZE - BITS) << BITS;

    private final LongBuffer counts =
        ByteBuffer.allocateDirect(BUCKETS * Long.BYTES).order(ByteOrder.nativeOrder()).asLongBuffer();

    void record(long nanos) {
        int shift = Math.max(0, Long.SIZE - 1 - BITS - Long.numberOfLeadingZeros(nanos));
        int bucket = (shift << BITS) + (int) (nanos >>> shift);
        counts.put(bucket, counts.get(bucket) + 1);
    }

    void clear() {
        for (int bucket = 0; bucket < BUCKETS; bucket++) counts.put(bucket, 0);
    }

    /** Pairs of a bucket's lowest value and its count in all the threads. */
    static String json(Latencies[] threads) {
        StringJoiner pairs = new StringJoiner(",", "[", "]");
        for (int bucket = 0; bucket < BUCKETS; bucket++) {
            long count = 0;
            for (Latencies thread : threads) count += thread.counts.get(bucket);
            int shift = Math.max(0, (bucket >> BITS) - 1);
            if (count > 0) pairs.add("[" + ((long) (bucket - (shift << BITS)) << shift) + "," + count + "]");
        }
        return pairs.toString();
    }
}
