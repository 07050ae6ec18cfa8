/** One thread's part of a workload. Every returned value is added to the checksum. */
interface Worker {
    long operation();

    /** Called once all threads have stopped operating. */
    long finish();
}
