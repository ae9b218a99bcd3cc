package dev.firn.source.routing;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.dedup.FedTables;
import dev.firn.table.dedup.OffsetMetadata;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.Refill;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.SourceOffsets;
import dev.firn.table.dedup.SourceOffsets.PartitionOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.jspecify.annotations.Nullable;

/** The positions of the tables that a log of numbered partitions feeds, such as a Kafka topic. */
final class RoutedOffsets implements RoutedLog {
    /** A table's last message of one partition in a part, and the offset to which that part takes the table. */
    private record Tail(long offset, int leaderEpoch, long to) {}

    /** A table's offsets by partition, as they were when it was loaded. */
    private record Loaded(TableName table, Map<Integer, PartitionOffset> offsets) {
        /** A log that has lost its end gives offsets that the table has passed to new records, under a later epoch. */
        boolean lacks(int partition, long offset, int leaderEpoch) {
            PartitionOffset at = offsets.get(partition);
            if (at != null && at.rolledBack()) {
                throw rolledBack(table, at);
            }
            return at == null || offset >= at.offset() || at.metadata().precedes(leaderEpoch);
        }

        long offset(int partition) {
            PartitionOffset at = offsets.get(partition);
            return at == null ? OffsetRange.START : at.offset();
        }
    }

    private final OpenTables tables;
    private final TableName base;
    private final SourceId source;
    private final OffsetMetadata.Routing routing;
    private final Set<TableName> fedTables;
    private final Set<TableName> listedTables = ConcurrentHashMap.newKeySet();
    private final Map<TableName, Loaded> loaded = new ConcurrentHashMap<>();
    // The offset at which this router began to read each partition.
    private final Map<Integer, Long> starts = new ConcurrentHashMap<>();
    // Only the submitting thread uses these two. Both are by partition.
    private final Map<Integer, Long> ends = new HashMap<>();
    private final Map<TableName, Map<Integer, Tail>> tails = new HashMap<>();
    private volatile @Nullable Loaded loadedBase;
    private volatile @Nullable Refill refill;

    RoutedOffsets(OpenTables tables, TableName base, SourceId source, FieldRule rule, Set<TableName> fedTables) {
        this.tables = tables;
        this.base = base;
        this.source = source;
        this.routing = new OffsetMetadata.Routing(base.toString(), rule.field().toString());
        this.fedTables = fedTables;
    }

    @Override
    public Set<TableName> fedTables() {
        return fedTables;
    }

    /** A batch that is submitted again is refused: some of its parts may be stored, and only the tables can say which. */
    @Override
    public void advance(List<? extends Progress> read) {
        List<OffsetRange> ranges = rangesOf(read);
        for (OffsetRange range : ranges) {
            if (ends.getOrDefault(range.partition(), range.from()) != range.from()) {
                throw new BatchRejectedException(
                        BatchRejectedException.Cause.OFFSET_MISMATCH,
                        "Cannot route partition %d of %s from offset %d, as the last batch ends elsewhere"
                                .formatted(range.partition(), source.name(), range.from()));
            }
        }
        for (OffsetRange range : ranges) {
            starts.putIfAbsent(range.partition(), range.from());
            ends.put(range.partition(), range.to());
        }
    }

    @Override
    public void load(TableName table) {
        Optional<TableMetadata> metadata = tables.refresh(table);
        if (metadata.isEmpty() && fedTables.contains(table)) {
            throw new NoSuchTableException(
                    "Cannot find %s, which this route has fed, as it was dropped or renamed: rename it back, or declare it with PUT /v1/tables/%s for the records that follow",
                    table, table);
        }
        Map<Integer, PartitionOffset> offsets = offsetsIn(metadata);
        loaded.put(table, new Loaded(table, offsets));
        if (!offsets.isEmpty()) {
            fed(table);
        }
    }

    /** Synchronized, so that an older reading never replaces a newer one. */
    @Override
    public synchronized void loadBase() {
        Optional<TableMetadata> metadata = tables.refresh(base);
        refill = metadata.map(found -> Refill.of(found, source)).orElse(null);
        loadedBase = new Loaded(base, offsetsIn(metadata));
    }

    @Override
    public Supplier<Optional<SourceBatch>> remainder(SourceBatch part, List<? extends Progress> read) {
        List<OffsetRange> ranges = rangesOf(read);
        Map<Integer, Tail> last = tails.computeIfAbsent(part.table(), table -> new HashMap<>());
        Map<Integer, Tail> before = new HashMap<>();
        MessageArena messages = part.messages();
        BitSet seen = new BitSet();
        for (int message = messages.size() - 1; message >= 0; message--) {
            int partition = messages.partition(message);
            if (!seen.get(partition)) {
                seen.set(partition);
                long to = Objects.requireNonNull(ends.get(partition));
                Tail earlier =
                        last.put(partition, new Tail(messages.offset(message), messages.leaderEpoch(message), to));
                if (earlier != null) {
                    before.put(partition, earlier);
                }
            }
        }
        return () -> remainder(part, ranges, before);
    }

    private Optional<SourceBatch> remainder(SourceBatch part, List<OffsetRange> read, Map<Integer, Tail> before) {
        Loaded table = Objects.requireNonNull(loaded.get(part.table()));
        MessageArena messages = part.messages();
        int[] lacking = IntStream.range(0, messages.size())
                .filter(message -> table.lacks(
                        messages.partition(message), messages.offset(message), messages.leaderEpoch(message)))
                .toArray();
        if (lacking.length == 0) {
            return Optional.empty();
        }
        BitSet partitions = new BitSet();
        Arrays.stream(lacking).map(messages::partition).forEach(partitions::set);
        List<OffsetRange> ranges = new ArrayList<>();
        for (OffsetRange range : read) {
            int partition = range.partition();
            if (partitions.get(partition)) {
                requireBaseNotRewound(partition);
                // If the table had the last message of the part before, it had all earlier ones, and has not moved
                // since.
                Tail tail = before.get(partition);
                long from = tail != null && table.lacks(partition, tail.offset(), tail.leaderEpoch())
                        ? tail.to()
                        : table.offset(partition);
                ranges.add(new OffsetRange(
                        source, partition, from, range.to(), range.metadata().withRouting(routing)));
            }
        }
        return Optional.of(only(lacking, part).with(ranges, part.pace()));
    }

    /**
     * An operator who sets a table back to refill it rewinds the base first. A reader that had sought before that would take the
     * table from its new offset straight to the reader's own, past the records that it is to get again.
     */
    private void requireBaseNotRewound(int partition) {
        long start = Objects.requireNonNull(starts.get(partition));
        if (Objects.requireNonNull(loadedBase).offset(partition) < start) {
            throw new BatchRejectedException(
                    BatchRejectedException.Cause.OFFSET_MISMATCH,
                    "Cannot route partition %d of %s from offset %d on, as %s was set back"
                            .formatted(partition, source.name(), start, base));
        }
    }

    /** While another table is refilled, the log is read again below the offsets that the base had reached. */
    @Override
    public SourceBatch remainderOfBase(SourceBatch part) {
        if (loadedBase == null && part.size() > 0) {
            loadBase();
        }
        Refill known = refill;
        if (known == null || known.isEmpty()) {
            return part;
        }
        MessageArena messages = part.messages();
        int[] lacking = IntStream.range(0, messages.size())
                .filter(message -> !known.baseHas(
                        messages.partition(message), messages.offset(message), messages.leaderEpoch(message)))
                .toArray();
        return only(lacking, part).with(part.progress(), part.pace());
    }

    @Override
    public void fed(TableName table) {
        fedTables.add(table);
    }

    @Override
    public boolean hasUnlistedTables() {
        return !listedTables.containsAll(fedTables);
    }

    @Override
    public void listFedTables() {
        Set<TableName> fed = Set.copyOf(fedTables);
        listedTables.addAll(tables.get(base).commit(attempt -> {
            FedTables.add(attempt, source, fed);
            return fed;
        }));
    }

    private Map<Integer, PartitionOffset> offsetsIn(Optional<TableMetadata> metadata) {
        return metadata.stream()
                .flatMap(found -> new SourceOffsets(found, source).list().stream())
                .collect(Collectors.toMap(PartitionOffset::partition, at -> at));
    }

    private static SourceBatch only(int[] messages, SourceBatch part) {
        return messages.length == part.size() ? part : part.select(part.table(), messages, Map.of());
    }

    private static List<OffsetRange> rangesOf(List<? extends Progress> read) {
        return read.stream().map(OffsetRange.class::cast).toList();
    }

    private static BatchRejectedException rolledBack(TableName table, PartitionOffset at) {
        return new BatchRejectedException(
                BatchRejectedException.Cause.ROLLED_BACK,
                ("Cannot go on without a gap: a rollback of %1$s has removed rows from before offset %2$d of partition %3$d. To accept that,"
                                + " PUT /v1/tables/%1$s/positions with {\"topic\": \"%4$s\", \"topicId\": \"%5$s\", \"offsets\": {\"%3$d\": %2$d}}."
                                + " To read the rows again, send the offsets in the metadata file of the snapshot that you went back to")
                        .formatted(
                                table,
                                at.offset(),
                                at.partition(),
                                at.source().name(),
                                at.source().id()));
    }
}
