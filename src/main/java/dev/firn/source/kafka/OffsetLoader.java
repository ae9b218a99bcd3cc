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
import java.util.concurrent.CompletionException;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Loads one topic's offsets in the background: where its log begins and ends, and then where its table stands. The
 * polling thread starts a load and picks up its result, and never waits for one.
 */
final class OffsetLoader {
    private final RouteContext context;
    private final TopicAdmin admin;
    private final TopicAssignment assignment;
    private final TableName table;
    private @Nullable CompletableFuture<TopicAdmin.LogOffsets> logLoad;
    private @Nullable CompletableFuture<OffsetCheck> tableLoad;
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

    /** Whether it is time for the periodic load. */
    boolean isDue() {
        return logLoad == null && context.intervalHasPassed(startedNanos);
    }

    boolean isLoadingTable() {
        return tableLoad != null;
    }

    /** Remembers the table's offsets, by which a later load tells that the table is gone. */
    void saw(Map<Integer, Long> offsets) {
        offsets.forEach((partition, offset) -> {
            if (offset != OffsetRange.START) {
                formerOffsets.put(partition, offset);
            }
        });
    }

    /**
     * Gives a live view of the offsets that this reader has committed since it sought, or none before a seek. If the table
     * has others, another reader may have been at work, and so a load finds the routed tables too.
     */
    void expect(Map<Integer, Long> offsets) {
        expectedOffsets = offsets;
    }

    void start(boolean tableToo) {
        startedNanos = context.ticker().nanos();
        logLoad =
                admin.log(assignment.topic(), assignment.all(), context.ticker().millis());
        if (tableToo) {
            tableLoad = loadTable(logLoad, Map.copyOf(expectedOffsets));
        }
    }

    private CompletableFuture<OffsetCheck> loadTable(
            CompletableFuture<TopicAdmin.LogOffsets> afterLog, Map<Integer, Long> expected) {
        Set<Integer> numbers = Set.copyOf(assignment.numbers());
        List<TopicPartition> partitions = assignment.all();
        return afterLog.thenApplyAsync(found -> readTable(found, numbers), context.lookups())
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

    /** Drops a load of the table's offsets, as a commit or a rebalance may have outdated it. */
    void cancelTableLoad() {
        tableLoad = null;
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

    /**
     * The table's offsets, if their load has ended.
     *
     * @throws CompletionException if it has failed
     */
    @Nullable
    OffsetCheck pollTable() {
        CompletableFuture<OffsetCheck> load = tableLoad;
        if (load == null || !load.isDone()) {
            return null;
        }
        tableLoad = null;
        OffsetCheck check = load.join();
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

    /** The group's offsets follow the table's, so they count only against a table that was read after them. */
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
        return new OffsetCheck(found, numbers, table, context.tables().refresh(table));
    }
}
