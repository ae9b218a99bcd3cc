package dev.firn.api.inspect;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.firn.model.table.TableName;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.distribution.CountAtBucket;
import io.micrometer.core.instrument.distribution.HistogramSnapshot;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;

/**
 * What this replica's meters say about one table, since the replica started. The latencies of file and directory syncs
 * cover all tables.
 *
 * @param sources only the topics that this table has read, so that a caller learns nothing about other tables
 */
public record TableActivity(Latency commit, Latency fileSync, Latency directorySync, List<Lag> sources) {

    /** A histogram of durations. */
    public record Latency(long count, @Nullable Double meanSeconds, List<Bucket> buckets) {}

    /** Counts the durations above the previous bucket's bound and up to this one's. The last bucket has no bound. */
    public record Bucket(@Nullable Double upToSeconds, long count) {}

    /** How a topic is being read. {@code lagRecords} is null if this replica does not read it, or cannot measure it. */
    public record Lag(String source, String topic, @Nullable Long lagRecords, boolean stopped, boolean paused) {}

    public static TableActivity of(TableName name, TableMetadata metadata, MeterRegistry registry) {
        return new TableActivity(
                latency(registry, "firn.commit", Tags.of("table", name.toString(), "outcome", "committed")),
                latency(registry, "firn.fsync", Tags.of("target", "file")),
                latency(registry, "firn.fsync", Tags.of("target", "directory")),
                TableDescription.positionsOf(metadata).stream()
                        .map(position -> List.of(position.source(), position.topic()))
                        .distinct()
                        .map(sourceAndTopic -> lag(registry, sourceAndTopic.get(0), sourceAndTopic.get(1)))
                        .toList());
    }

    private static Latency latency(MeterRegistry registry, String name, Tags tags) {
        Timer timer = registry.find(name).tags(tags).timer();
        if (timer == null || timer.count() == 0) {
            return new Latency(0, null, List.of());
        }
        HistogramSnapshot histogram = timer.takeSnapshot();
        List<Bucket> buckets = new ArrayList<>();
        long counted = 0;
        for (CountAtBucket bucket : histogram.histogramCounts()) {
            buckets.add(new Bucket(bucket.bucket(SECONDS), (long) bucket.count() - counted));
            counted = (long) bucket.count();
        }
        buckets.add(new Bucket(null, Math.max(0, histogram.count() - counted)));
        return new Latency(histogram.count(), histogram.mean(SECONDS), buckets);
    }

    private static Lag lag(MeterRegistry registry, String source, String topic) {
        Tags tags = Tags.of("source", source, "topic", topic);
        Gauge lag = registry.find("firn.source.lag.records").tags(tags).gauge();
        return new Lag(
                source,
                topic,
                lag == null || Double.isNaN(lag.value()) ? null : Long.valueOf((long) lag.value()),
                isSet(registry.find("firn.route.stopped").tags(tags).gauge()),
                isSet(registry.find("firn.route.paused").tags(tags).gauge()));
    }

    private static boolean isSet(@Nullable Gauge gauge) {
        return gauge != null && gauge.value() > 0;
    }
}
