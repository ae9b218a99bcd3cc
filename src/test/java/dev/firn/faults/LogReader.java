package dev.firn.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.MessageChanges;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.runtime.concurrent.Backoff;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.driver.Destination;
import dev.firn.source.driver.PolledBatch;
import dev.firn.source.driver.Source;
import dev.firn.source.driver.SourceDriver;
import dev.firn.source.driver.SourceLimits;
import dev.firn.source.driver.SourceStatus;
import dev.firn.source.kafka.TopicOrigin;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceOffsets;
import dev.firn.testing.Replica;
import dev.firn.testing.StillTicker;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/**
 * One process's reader of some partitions of a {@link MemoryLog}, under the real {@link SourceDriver}. It reads on from where
 * it believes the table to be, which another process may long have passed, and seeks only when the driver tells it to.
 */
final class LogReader implements Source<SourceOffsets> {
    /** Whether batches carry their offsets. Without them, nothing keeps a record from being stored twice. */
    enum Offsets {
        COMMITTED,
        LEFT_OUT
    }

    private static final Duration NEVER = Duration.ofDays(365);
    private static final int MAX_STEPS = 1000;

    /** The messages of the batches that were stored while the process lived. */
    final List<String> acknowledged = new ArrayList<>();

    private final Schedule schedule;
    private final Node node;
    private final List<Integer> partitions;
    private final Offsets offsets;
    private final Supplier<Destination> destinations;
    private final StillTicker ticker = new StillTicker();
    private final SourceDriver<SourceOffsets> driver;
    private final Map<Integer, Long> positions = new TreeMap<>();
    private final List<Outcome.Failure> failures = new ArrayList<>();
    private Destination destination;

    /** {@code destinations} is asked at each seek. */
    LogReader(
            Schedule schedule,
            Node node,
            List<Integer> partitions,
            Offsets offsets,
            Supplier<Destination> destinations) {
        this.schedule = schedule;
        this.node = node;
        this.partitions = partitions;
        this.offsets = offsets;
        this.destinations = destinations;
        SourceLimits limits = new SourceLimits(node.replica.budget, Replica.UNPACED, ticker);
        this.driver = new SourceDriver<>(this, limits.forOneSource(), SourceStatus.UNWATCHED, NEVER);
    }

    /** Steps the driver until the log is stored to its end, or until something has failed. Returns the first failure. */
    Optional<Outcome.Failure> read() {
        failures.clear();
        ticker.advance(Backoff.MAX_WAIT);
        for (int steps = 0; failures.isEmpty() && !isAtEnd(); steps++) {
            if (steps == MAX_STEPS) {
                throw new AssertionError("The driver makes no progress in " + driver.state());
            }
            driver.step();
            awaitBatches();
        }
        return failures.stream().findFirst();
    }

    /** Has the next read begin with a seek, as after a rebalance. */
    void interrupt() {
        driver.interrupt();
    }

    @Override
    public CompletableFuture<SourceOffsets> locate() {
        return CompletableFuture.supplyAsync(
                        () -> new SourceOffsets(
                                node.replica.tables.refresh(Schedule.TABLE).orElseThrow(), Schedule.LOG),
                        Runnable::run)
                .whenComplete((found, failure) -> {
                    if (failure != null) {
                        failed("a seek", Outcome.of(failure));
                    }
                });
    }

    @Override
    public Resumed resume(SourceOffsets table) {
        partitions.forEach(partition -> positions.put(partition, table.offset(partition)));
        schedule.trace.add("sought " + positions);
        destination = destinations.get();
        return new Resumed.Rewound(destination);
    }

    /** A batch ends at random, and so seldom where one of another process did. */
    @Override
    public Polled poll(int maxMessages) {
        List<OffsetRange> ranges = new ArrayList<>();
        int room = maxMessages;
        for (int partition : partitions) {
            long from = positions.get(partition);
            int first = (int) Math.max(0, from);
            int unread = schedule.log.end(partition) - first;
            int count = unread > 0 && schedule.random.nextBoolean() ? 1 + schedule.random.nextInt(unread) : unread;
            int to = first + Math.min(count, room);
            room -= to - first;
            if (to != from) {
                ranges.add(new OffsetRange(Schedule.LOG, partition, from, to));
            }
        }
        return ranges.isEmpty() ? Polled.None.YET : new Polled.Ready(new Batch(ranges));
    }

    private boolean isAtEnd() {
        return driver.state() == SourceDriver.State.READING
                && partitions.stream().allMatch(partition -> positions.get(partition) == schedule.log.end(partition));
    }

    private void awaitBatches() {
        while (!driver.collectOutcomes()) {
            node.finish(List.of(driver.oldestOutcome().orElseThrow()), destination::flush);
        }
    }

    private void failed(Object what, Outcome.Failure failure) {
        schedule.trace.add(what + " -> " + failure);
        failures.add(failure);
    }

    private final class Batch implements PolledBatch {
        private final List<OffsetRange> ranges;
        private final MessageArena messages = new MessageArena(MessageChanges.of(ChangeMode.DEFAULT));
        private final List<String> bodies = new ArrayList<>();

        Batch(List<OffsetRange> ranges) {
            this.ranges = ranges;
            for (OffsetRange range : ranges) {
                for (int offset = (int) Math.max(0, range.from()); offset < range.to(); offset++) {
                    MemoryLog.Message message = schedule.log.get(range.partition(), offset);
                    ByteBuffer value = ByteBuffer.wrap(message.json().getBytes(UTF_8));
                    int index = messages.add(InputFormat.JSON, value, null, range.partition(), offset, 0);
                    messages.changes().setMode(index, message.mode());
                    bodies.add(message.json());
                }
            }
        }

        @Override
        public int size() {
            return bodies.size();
        }

        @Override
        public long bytes() {
            return messages.chargedBytes();
        }

        @Override
        public Pace pace() {
            return offsets == Offsets.COMMITTED ? Pace.LINGER_AS_ROWS : Pace.LINGER;
        }

        @Override
        public SourceBatch build(Reservation memory, Pace pace) {
            return new SourceBatch(
                    Schedule.TABLE,
                    new TopicOrigin(Schedule.LOG, false),
                    node.clock.instant(),
                    messages,
                    Map.of(),
                    offsets == Offsets.COMMITTED ? ranges : List.of(),
                    ErrorPolicy.DEAD_LETTER,
                    pace);
        }

        @Override
        public void submitted() {
            ranges.forEach(range -> positions.put(range.partition(), range.to()));
        }

        @Override
        public void stored(IngestResult result) {
            schedule.trace.add(this + " -> " + result);
            if (!node.dead) {
                acknowledged.addAll(bodies);
            }
        }

        @Override
        public void notStored(Outcome.Failure failure, Set<TableName> storedIn) {
            failed(this, failure);
        }

        @Override
        public boolean reject(String reason) {
            return false;
        }

        @Override
        public String toString() {
            return ranges.stream()
                            .map(range -> range.partition() + ": " + range.from() + ".." + range.to())
                            .toList()
                    + " " + bodies;
        }
    }
}
