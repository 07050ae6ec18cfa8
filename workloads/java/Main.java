import com.sun.management.OperatingSystemMXBean;
import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicReferenceArray;

/**
 * Runs the twin of a workload as gclab's driver runs the workload. It needs JDK 11 or later.
 *
 * <p>Usage: java Main WORKLOAD RESULT_FILE threads=N seed=N size=N ops=N warmup=N rate=N
 *
 * <p>It ends when its standard input closes, so that it does not outlive gclab.
 */
public final class Main {
    private static final int CANNOT_SAVE = 74;
    /** The warm-up comes in slices, so that {@link #operate} is compiled whole before it is timed. */
    private static final long SLICE = 1000;

    private final String workload;
    private final int threads, size;
    private final long seed, ops, warmup;
    private final double interval;
    private final AtomicReferenceArray<Object> shared;
    private final OperatingSystemMXBean system = (OperatingSystemMXBean) ManagementFactory.getOperatingSystemMXBean();
    private final ThreadMXBean threadBean = (ThreadMXBean) ManagementFactory.getThreadMXBean();

    /** When the last thread reached each gate: before the warm-up, and before and after the measured part. */
    private final long[] wall = new long[3], cpu = new long[3];
    private int passages;
    private final CyclicBarrier gate;
    private final long[] checksums, allocated;
    private final Latencies[] latencies;

    private Main(String workload, Map<String, Long> given) {
        this.workload = workload;
        threads = given.get("threads").intValue();
        size = (int) (given.get("size") / threads);
        seed = given.get("seed");
        ops = given.get("ops") / threads;
        warmup = given.get("warmup") / threads;
        interval = given.get("rate") == 0 ? 0 : 1e9 * threads / given.get("rate");
        boolean shares = workload.equals("cache") || workload.equals("handoff");
        shared = shares ? new AtomicReferenceArray<>(size * threads) : null;
        gate = new CyclicBarrier(threads, () -> {
            cpu[passages] = system.getProcessCpuTime();
            wall[passages++] = System.nanoTime();
        });
        checksums = new long[threads];
        allocated = new long[threads];
        latencies = new Latencies[threads];
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread.setDefaultUncaughtExceptionHandler((thread, failure) -> halt(failure, 1));
        Thread lifeline = new Thread(Main::endWithInput, "lifeline");
        lifeline.setDaemon(true);
        lifeline.start();

        Map<String, Long> given = new HashMap<>();
        for (String setting : Arrays.copyOfRange(arguments, 2, arguments.length)) {
            String[] parts = setting.split("=");
            given.put(parts[0], Long.parseUnsignedLong(parts[1]));
        }
        Main run = new Main(arguments[0], given);
        run.runThreads();
        // A safepoint after the measured part shows that the log is whole.
        Thread.getAllStackTraces();
        try {
            Files.writeString(Path.of(arguments[1]), run.json());
        } catch (IOException failure) {
            halt(failure, CANNOT_SAVE);
        }
    }

    private void runThreads() throws InterruptedException {
        Thread[] running = new Thread[threads];
        for (int index = 0; index < threads; index++) {
            int thread = index;
            running[thread] = new Thread(() -> runThread(thread), "mutator-".concat(Integer.toString(thread)));
            running[thread].start();
        }
        for (Thread thread : running) thread.join();
    }

    private void runThread(int thread) {
        Latencies own = latencies[thread] = new Latencies();
        Worker worker = worker(thread);
        long checksum = 0, id = Thread.currentThread().getId();
        passGate();
        for (long left = warmup; left > 0; left -= SLICE) {
            checksum += operate(worker, Math.min(left, SLICE), interval, own);
        }
        own.clear();
        long before = threadBean.getThreadAllocatedBytes(id);
        passGate();
        checksum += operate(worker, ops, interval, own);
        passGate();
        allocated[thread] = threadBean.getThreadAllocatedBytes(id) - before;
        checksums[thread] = checksum + worker.finish();
    }

    private Worker worker(int thread) {
        Rng rng = new Rng(seed, thread);
        switch (workload) {
            case "trees": return new Trees(rng, size);
            case "cache": return new Cache(rng, size, shared, thread, threads);
            case "ring": return new Ring(rng, size);
            case "graph": return new Graph(rng, size);
            case "splay": return new Splay(rng, size);
            case "handoff": return new Handoff(rng, size, shared, thread, threads);
            default: throw new IllegalArgumentException("unknown workload " + workload);
        }
    }

    /** With an interval, latency counts from each operation's intended start. */
    private static long operate(Worker worker, long count, double interval, Latencies latencies) {
        long checksum = 0, origin = System.nanoTime(), now = origin;
        for (long index = 0; index < count; index++) {
            long start = interval == 0 ? now : origin + (long) (index * interval);
            while (now < start) now = System.nanoTime();
            checksum += worker.operation();
            now = System.nanoTime();
            latencies.record(now - start);
        }
        return checksum;
    }

    private void passGate() {
        try {
            gate.await();
        } catch (Exception failure) {
            halt(failure, 1);
        }
    }

    private String json() throws IOException {
        String peak = peakResidentBytes();
        return "{\"checksum\": " + Long.toUnsignedString(Arrays.stream(checksums).sum())
            + ", \"from_ns\": " + wall[1] + ", \"to_ns\": " + wall[2] + ", \"cpu_ns\": " + (cpu[2] - cpu[1])
            + ", \"allocated_bytes\": " + Arrays.stream(allocated).sum() + ", \"peak_rss_bytes\": " + peak
            + ", \"latencies\": " + Latencies.json(latencies) + "}";
    }

    private static String peakResidentBytes() throws IOException {
        Path status = Path.of("/proc/self/status");
        if (Files.exists(status)) {
            for (String line : Files.readAllLines(status)) {
                if (line.startsWith("VmHWM:")) return Long.toString(1024 * Long.parseLong(line.split("\\s+")[1]));
            }
        }
        return "null";
    }

    private static void endWithInput() {
        try {
            while (System.in.read() >= 0) continue;
        } catch (IOException failure) {
            failure.printStackTrace();
        }
        Runtime.getRuntime().halt(1);
    }

    private static void halt(Throwable failure, int status) {
        try {
            failure.printStackTrace();
        } finally {
            Runtime.getRuntime().halt(status);
        }
    }
}
