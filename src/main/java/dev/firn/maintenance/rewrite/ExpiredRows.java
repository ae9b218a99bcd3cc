package dev.firn.maintenance.rewrite;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.FieldAccessor;
import dev.firn.model.vector.LongVector;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.table.scan.DataFileReader;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.LongConsumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.types.Conversions;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * The rows whose value in one column is before a cutoff. A rewrite leaves them out. One thread at a time may use it.
 */
final class ExpiredRows {
    // Bounds before this are ignored. Iceberg assumes that a bound has its column's unit, which is untrue of an
    // imported file in milliseconds, and of a date column that was promoted to a timestamp. Such bounds all read as
    // times in the 1970s: the year 9999 in milliseconds reads as 1978.
    private static final Instant FIRST_TRUSTED = Instant.parse("1979-01-01T00:00:00Z");

    private final Schema schema;
    private final Types.NestedField column;
    private final long cutoff;
    private final long leastTrustedBound;

    /** A date is before the cutoff once all of its day is. A time without a zone is taken as UTC. */
    ExpiredRows(Schema schema, int fieldId, long cutoffMillis) {
        this.schema = schema;
        this.column = schema.findField(fieldId);
        this.cutoff = inUnitOf(column.type(), cutoffMillis);
        this.leastTrustedBound = inUnitOf(column.type(), FIRST_TRUSTED.toEpochMilli());
    }

    private static long inUnitOf(Type type, long millis) {
        return switch (type.typeId()) {
            case DATE -> Math.floorDiv(millis, TimeUnit.DAYS.toMillis(1));
            case TIMESTAMP_NANO -> TimeUnit.MILLISECONDS.toNanos(millis);
            default -> TimeUnit.MILLISECONDS.toMicros(millis);
        };
    }

    /**
     * A scan with the column's statistics. It has no filter, as that would also drop equality deletes whose bounds miss
     * it.
     */
    TableScan scan(Table table) {
        return table.newScan().includeColumnStats(List.of(schema.findColumnName(column.fieldId())));
    }

    /** Whether the file's metrics show that all its rows have expired. */
    boolean coverAllOf(DataFile file) {
        return file.nullValueCounts() != null
                && Objects.equals(file.nullValueCounts().get(column.fieldId()), 0L)
                && bound(file.upperBounds()).filter(this::include).isPresent();
    }

    /** The least value in the file, if its metrics tell. */
    Optional<Long> lowerBound(DataFile file) {
        return bound(file.lowerBounds());
    }

    boolean include(long value) {
        return value < cutoff;
    }

    /** Reads the least value of a file's live rows, which is {@link Long#MAX_VALUE} if they have none. */
    long readLeast(Table table, FileScanTask task, RewriteMemory memory) {
        Schema projected = TypeUtil.select(schema, Set.of(column.fieldId()));
        FieldAccessor field = Objects.requireNonNull(FieldAccessor.of(projected, column.fieldId()));
        long least = Long.MAX_VALUE;
        try (DataFileReader.LiveRows rows = new DataFileReader(table, projected, memory.budget()).open(task)) {
            while (true) {
                memory.throttle().pause();
                try (ReservedBatch batch = rows.next(memory.shareBytes() / 4)) {
                    if (batch == null) {
                        return least;
                    }
                    for (int row = 0; row < batch.rows(); row++) {
                        least = Math.min(least, valueOf(field, batch.batch(), row));
                    }
                }
            }
        }
    }

    /**
     * Returns the batch without its expired rows, and gives their indexes to {@code removed}. After a failure it may be
     * repeated.
     */
    ReservedBatch remove(ReservedBatch batch, MemoryBudget budget, LongConsumer removed) {
        ColumnBatch rows = batch.batch();
        FieldAccessor field = Objects.requireNonNull(FieldAccessor.of(rows.schema(), column.fieldId()));
        BitSet expired = new BitSet();
        for (int row = 0; row < rows.rows(); row++) {
            expired.set(row, include(valueOf(field, rows, row)));
        }
        if (expired.isEmpty()) {
            return batch;
        }
        ReservedBatch kept = ReservedBatch.empty(rows.schema(), budget);
        try {
            for (int from = expired.nextClearBit(0); from < rows.rows(); from = expired.nextClearBit(from)) {
                int to = expired.nextSetBit(from) < 0 ? rows.rows() : expired.nextSetBit(from);
                kept.batch().addRows(rows, from, to);
                from = to;
            }
        } catch (RuntimeException e) {
            kept.close();
            throw e;
        }
        batch.close();
        expired.stream().forEach(removed::accept);
        return kept;
    }

    private static long valueOf(FieldAccessor field, ColumnBatch batch, int row) {
        int index = field.locate(batch.root(), row);
        return index < 0 ? Long.MAX_VALUE : ((LongVector) field.vector()).values()[index];
    }

    private Optional<Long> bound(@Nullable Map<Integer, ByteBuffer> bounds) {
        return Optional.ofNullable(bounds)
                .map(all -> all.get(column.fieldId()))
                .map(bytes ->
                        Conversions.<Number>fromByteBuffer(column.type(), bytes).longValue())
                .filter(value -> value >= leastTrustedBound);
    }
}
