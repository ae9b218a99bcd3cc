package dev.firn.source.kafka;

import dev.firn.model.table.TableName;
import dev.firn.table.dedup.OffsetRange;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Loads one topic's offsets in the background: where its log begins and ends, and where its table stands. The polling
 * thread starts a load and picks up its result, and never waits for one.
 */
final class OffsetLoader {
    private final RouteContext context;
    private final TopicAdmin admin;
    private final TopicAssignment assignment;
    private final TableName table;
    private @Nullable CompletableFuture<TopicAdmin.LogOffsets> logLoad;
    private TopicAdmin.@Nullable LogOffsets log;
    private final Map<Integer, Long> formerOffsets = new HashMap<>();
    private Map<Integer, Long> expectedOffsets = Map.of();
    private long startedNanos;

    OffsetLoader(RouteContext context, TopicAdmin admin, TopicAssignment assignment, TableName table) {
        this.context = context;
        this.admin = admin;
        this.assignment = assignment;
        this.table = table;
        this.startedNanos = context.ticker().nanos();
    }

    /** Loads the log's offsets once an interval, also while batches are in flight and the table's are not loaded. */
    void loadLogIfDue() {
        if (logLoad == null && context.intervalHasPassed(startedNanos)) {
            logLoad = askForLog();
        }
    }

    boolean isLoadingLog() {
        return logLoad != null;
    }

    /** Remembers that the table had these offsets. If a later load finds none, the table was dropped or replaced. */
    void saw(Map<Integer, Long> offsets) {
        offsets.forEach((partition, offset) -> {
            if (offset != OffsetRange.START) {
                formerOffsets.put(partition, offset);
            }
        });
    }

    /**
     * Sets the offsets that the table should have: a live view of what this reader has committed, or none before it has
     * sought. If a load finds others, another reader may have fed routed tables, so the load looks for those too.
     */
    void expect(Map<Integer, Long> offsets) {
        expectedOffsets = offsets;
    }

    /** Loads the log's offsets, and after them the table's. Pass the result to {@link #accept}. */
    CompletableFuture<OffsetCheck> loadTable() {
        logLoad = askForLog();
        Map<Integer, Long> expected = Map.copyOf(expectedOffsets);
        Set<Integer> numbers = Set.copyOf(assignment.numbers());
        List<TopicPartition> partitions = assignment.all();
        return logLoad.thenApplyAsync(found -> readTable(found, numbers), context.lookups())
                .thenCompose(check -> check.hasAllOffsets()
                        ? CompletableFuture.completedFuture(check)
                        : withGroupOffsets(check, numbers, partitions))
                .thenCompose(check -> check.isTablePaused() || check.offsets().equals(expected)
                        ? CompletableFuture.completedFuture(check)
                        : context.routedTables()
                                .find(
                                        table,
                                        check.log().source(),
                                        context.ticker().nanos())
                                .thenApply(check::withRoutedTables));
    }

    /** Takes in the log's offsets if their load has ended, and returns whether it has. */
    boolean pollLog() {
        if (logLoad == null || !logLoad.isDone()) {
            return false;
        }
        log = logLoad.isCompletedExceptionally() ? null : logLoad.join();
        logLoad = null;
        return true;
    }

    /** The log as it was last loaded, unless that failed. */
    Optional<TopicAdmin.LogOffsets> log() {
        return Optional.ofNullable(log);
    }

    /** Takes in a load of the table's offsets, and adds to it what the table was known to have before. */
    OffsetCheck accept(OffsetCheck check) {
        log = check.log();
        return check.withFormerOffsets(formerOffsets);
    }

    /** How many records the log has past these offsets, if both are known for every partition. */
    OptionalLong lag(Map<Integer, Long> offsets) {
        long lag = 0;
        for (int partition : assignment.numbers()) {
            Long offset = offsets.get(partition);
            if (log == null || offset == null || !log.ends().containsKey(partition)) {
                return OptionalLong.empty();
            }
            long from = Math.max(offset, log.starts().getOrDefault(partition, 0L));
            lag += Math.max(0, log.ends().getOrDefault(partition, from) - from);
        }
        return OptionalLong.of(lag);
    }

    private CompletableFuture<TopicAdmin.LogOffsets> askForLog() {
        startedNanos = context.ticker().nanos();
        return admin.log(assignment.topic(), assignment.all(), context.ticker().millis());
    }

    /**
     * The group's offsets show that the table once had offsets that it now lacks. Another replica may have committed both
     * since the table was read, so it is read once more before the two are compared.
     */
    private CompletableFuture<OffsetCheck> withGroupOffsets(
            OffsetCheck check, Set<Integer> numbers, List<TopicPartition> partitions) {
        return admin.groupOffsets(
                        partitions, TopicAssignment.groupMetadata(check.log().source(), table))
                .thenApplyAsync(
                        former -> former.isEmpty()
                                ? check
                                : readTable(check.log(), numbers).withFormerOffsets(former),
                        context.lookups());
    }

    private OffsetCheck readTable(TopicAdmin.LogOffsets found, Set<Integer> numbers) {
        return OffsetCheck.load(found, numbers, table, context.tables());
    }
}
