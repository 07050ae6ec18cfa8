import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.HdrHistogram.EncodableHistogram;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.HistogramIterationValue;
import org.HdrHistogram.HistogramLogReader;

/**
 * Compares gclab's percentiles with those that HdrHistogram's own library finds in the same logs.
 *
 * <p>The arguments are logs of configurations, each of which must agree with every row of its `.hgrm`. Each
 * line of the input has the log of an invocation, and the count, p50, p99, p99.9 and maximum of its record.
 */
public class Percentiles {
    public static void main(String[] logs) throws Exception {
        int rows = 0;
        for (String log : logs) {
            List<String> found = new ArrayList<>();
            Histogram histogram = read(log, null);
            for (HistogramIterationValue row : histogram.percentiles(5)) {
                found.add(row.getValueIteratedTo() + " " + row.getTotalCountToThisValue());
            }
            List<String> written = Files.readAllLines(Path.of(log.replaceAll("hlog$", "hgrm"))).stream()
                    .skip(2).filter(line -> !line.startsWith("#")).map(line -> line.trim().split(" +"))
                    .map(cells -> Math.round(Double.parseDouble(cells[0]) * 1e6) + " " + cells[2]).toList();
            require(log, written, found);
            rows += found.size();
        }
        List<String> records = new BufferedReader(new InputStreamReader(System.in)).lines().toList();
        for (String record : records) {
            String log = record.split(" ")[0];
            Histogram latency = read(log, "latency");
            require(log, record, String.format("%s %d %d %d %d %d", log, latency.getTotalCount(),
                    latency.getValueAtPercentile(50), latency.getValueAtPercentile(99),
                    latency.getValueAtPercentile(99.9), latency.getMaxValue()));
        }
        require("having something to compare", true, rows > 0 && !records.isEmpty());
        System.out.printf("Java agrees on %d rows of %d logs, and on %d records%n", rows, logs.length, records.size());
    }

    /** The sum of the intervals that have this tag. */
    static Histogram read(String log, String tag) throws Exception {
        Histogram sum = new Histogram(3);
        HistogramLogReader reader = new HistogramLogReader(log);
        for (EncodableHistogram interval; (interval = reader.nextIntervalHistogram()) != null; ) {
            if (Objects.equals(interval.getTag(), tag)) {
                sum.add((Histogram) interval);
            }
        }
        return sum;
    }

    static void require(String subject, Object written, Object found) {
        if (!written.equals(found)) {
            throw new AssertionError(subject + ": gclab has " + written + ", but Java finds " + found);
        }
    }
}
