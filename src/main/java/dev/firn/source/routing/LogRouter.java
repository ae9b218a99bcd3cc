package dev.firn.source.routing;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.value.FieldPath;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.dedup.FedTables;
import dev.firn.table.dedup.OffsetMetadata;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.SourceOffsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NoSuchTableException;

/**
 * Sends each record of one log to the table that a field names, exactly once for every table.
 *
 * <p>Each such table keeps its own offsets: it has all its records below them, so those are left out when the log is read
 * again. The batch's own table, the base, keeps the offsets from which the log is read. They move, with the base's
 * records, only once every other table has committed its part. So a table that gets no records holds nothing back.
 *
 * <p>Each part begins where the last one for its table ends, so once one fails, those after it fail the offset check. The
 * reader must then go back to the base's offsets with a new router. One thread submits.
 */
public final class LogRouter {
    /** A part that has had its turn. The next may follow before it has a result. */
    private record Submitted(CompletableFuture<?> result) {}

    /** A table other than the base. Its parts are submitted in order, once its offsets are read. */
    private final class Target {
        private final Map<Integer, SourceOffsets.PartitionOffset> stored = new HashMap<>();
        private final Map<Integer, Long> submitted = new HashMap<>();
        private final OffsetMetadata.Routing routing;
        private CompletableFuture<?> last;

        Target(TableName table, TableName base, SourceId source, CompletableFuture<?> checked) {
            this.routing = new OffsetMetadata.Routing(base.toString(), field.toString());
            this.last = checked.thenRunAsync(() -> load(table, source), service.writer.executor());
        }

        private void load(TableName table, SourceId source) {
            Optional<TableMetadata> metadata = service.tables.refresh(table);
            if (metadata.isEmpty() && fedTables.contains(table)) {
                throw new NoSuchTableException(
                        "Cannot find %s, which this route has fed, as it was dropped or renamed: rename it back, or declare it with PUT /v1/tables/%s for the records that follow",
                        table, table);
            }
            metadata.ifPresent(
                    found -> new SourceOffsets(found, source).list().forEach(at -> stored.put(at.partition(), at)));
            if (!stored.isEmpty()) {
                fedTables.add(table);
            }
        }

        CompletableFuture<?> add(SourceBatch part, List<OffsetRange> read, Reservation memory) {
            CompletableFuture<Submitted> turn = last.thenApply(ready -> new Submitted(store(part, read, memory)));
            last = turn;
            return turn.thenCompose(Submitted::result);
        }

        private CompletableFuture<?> store(SourceBatch part, List<OffsetRange> read, Reservation memory) {
            MessageArena messages = part.messages();
            int[] missing = IntStream.range(0, messages.size())
                    .filter(message -> lacks(part, message))
                    .toArray();
            if (missing.length == 0) {
                return CompletableFuture.allOf();
            }
            BitSet partitions = new BitSet();
            Arrays.stream(missing).map(messages::partition).forEach(partitions::set);
            List<OffsetRange> ranges = new ArrayList<>();
            for (OffsetRange range : read) {
                int partition = range.partition();
                if (partitions.get(partition)) {
                    long from = submitted.getOrDefault(partition, storedOffset(part.table(), partition));
                    ranges.add(new OffsetRange(
                            range.source(),
                            partition,
                            from,
                            range.to(),
                            range.metadata().withRouting(routing)));
                    submitted.put(partition, range.to());
                }
            }
            SourceBatch rest = missing.length == part.size() ? part : part.select(part.table(), missing, Map.of());
            TableName table = part.table();
            return router.store(rest.with(ranges, part.pace()), memory).thenRun(() -> fedTables.add(table));
        }

        /** A log that has lost its end gives offsets that the table has passed to new records, under a later epoch. */
        private boolean lacks(SourceBatch part, int message) {
            MessageArena messages = part.messages();
            int partition = messages.partition(message);
            return messages.offset(message) >= storedOffset(part.table(), partition)
                    || Objects.requireNonNull(stored.get(partition)).metadata().precedes(messages.leaderEpoch(message));
        }

        private long storedOffset(TableName table, int partition) {
            SourceOffsets.PartitionOffset at = stored.get(partition);
            if (at != null && at.rolledBack()) {
                throw new RolledBackException(table, at);
            }
            return at == null ? OffsetRange.START : at.offset();
        }
    }

    private final IngestService service;
    private final TableRouter router;
    private final FieldPath field;
    private final Set<TableName> fedTables;
    private final Set<TableName> listedTables = ConcurrentHashMap.newKeySet();
    private final Map<TableName, Target> targets = new HashMap<>();
    private final Map<Integer, Long> ends = new HashMap<>();
    private CompletableFuture<?> lastForBase = CompletableFuture.allOf();

    /** For a log that has fed no table yet. */
    public LogRouter(IngestService service, MemoryBudget budget, FieldPath field) {
        this(service, budget, field, ConcurrentHashMap.newKeySet());
    }

    /** {@code fedTables} are those beside the base that hold records of the log. Several threads add to it here. */
    public LogRouter(IngestService service, MemoryBudget budget, FieldPath field, Set<TableName> fedTables) {
        this.field = field;
        this.fedTables = fedTables;
        this.service = service;
        this.router = new TableRouter(service, budget, field);
    }

    /**
     * Completes once the base has moved its offsets past the batch, or all parts have ended and one has failed.
     *
     * @param memory holds the messages' bytes, and is closed here when they are no longer needed
     */
    public CompletableFuture<?> submit(SourceBatch batch, Reservation memory) {
        CompletableFuture<?> result;
        try {
            requireNext(batch);
            Set<TableName> earlierTables = new HashSet<>(fedTables);
            earlierTables.addAll(targets.keySet());
            SortedMap<TableName, SourceBatch> parts =
                    BatchSplitter.split(batch, field, earlierTables, service.decoder, memory);
            rangesOf(batch).forEach(range -> ends.put(range.partition(), range.to()));
            SourceBatch own = Objects.requireNonNullElseGet(
                    parts.remove(batch.table()), () -> batch.select(batch.table(), new int[0], Map.of()));
            // Its records have lingered while the other tables' did.
            SourceBatch base = own.with(batch.progress(), Pace.PROMPT);
            CompletableFuture<?> others = storeInTargets(parts, base, memory);
            if (batch.mayReleaseMessages()
                    && parts.values().stream().allMatch(part -> part.messages().isReleased())) {
                memory.shrinkTo(BatchSplitter.PART_BYTES + base.messages().detach());
            }
            List<OffsetRange> read = rangesOf(batch);
            TableName baseName = base.table();
            result = storeAfter(others, base, memory).thenCompose(stored -> listFedTables(baseName, read));
        } catch (RuntimeException | Error e) {
            result = CompletableFuture.failedFuture(e);
        }
        return result.whenComplete((done, failure) -> memory.close());
    }

    /** Commits the waiting batches of all tables without lingering. */
    public void flush() {
        router.flush();
    }

    /** Parts of a batch that is submitted again may be on their way, and only the tables can say which. */
    private void requireNext(SourceBatch batch) {
        for (OffsetRange range : rangesOf(batch)) {
            if (ends.getOrDefault(range.partition(), range.from()) != range.from()) {
                throw new BatchRejectedException(
                        BatchRejectedException.Cause.OFFSET_MISMATCH,
                        "Cannot route partition %d of %s from offset %d, as the last batch ends elsewhere"
                                .formatted(range.partition(), range.source().name(), range.from()));
            }
        }
    }

    private CompletableFuture<?> storeInTargets(
            SortedMap<TableName, SourceBatch> parts, SourceBatch base, Reservation memory) {
        List<OffsetRange> read = rangesOf(base);
        List<TableName> unseen = parts.keySet().stream()
                .filter(table -> !targets.containsKey(table))
                .toList();
        CompletableFuture<?> checked = router.checkNewTables(unseen);
        unseen.forEach(table ->
                targets.put(table, new Target(table, base.table(), read.get(0).source(), checked)));
        return CompletableFuture.allOf(parts.values().stream()
                .map(part -> Objects.requireNonNull(targets.get(part.table())).add(part, read, memory))
                .toArray(CompletableFuture[]::new));
    }

    private CompletableFuture<?> storeAfter(CompletableFuture<?> others, SourceBatch base, Reservation memory) {
        // Not on the thread that ends the last commit, which has other batches to answer.
        CompletableFuture<Submitted> turn = CompletableFuture.allOf(lastForBase, others)
                .thenApplyAsync(stored -> new Submitted(router.store(base, memory)), service.writer.executor());
        lastForBase = turn.handle((submitted, failure) -> true);
        return turn.thenCompose(Submitted::result);
    }

    /** Costs the base a commit only if a table is new to it. */
    private CompletableFuture<?> listFedTables(TableName base, List<OffsetRange> read) {
        Set<TableName> fed = Set.copyOf(fedTables);
        if (read.isEmpty() || listedTables.containsAll(fed)) {
            return CompletableFuture.allOf();
        }
        return CompletableFuture.runAsync(
                () -> listedTables.addAll(service.tables.get(base).commit(attempt -> {
                    FedTables.add(attempt, read.get(0).source(), fed);
                    return fed;
                })),
                service.writer.executor());
    }

    private static List<OffsetRange> rangesOf(SourceBatch batch) {
        return batch.progress().stream().map(OffsetRange.class::cast).toList();
    }
}
