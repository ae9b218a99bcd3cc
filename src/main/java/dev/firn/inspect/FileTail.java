package dev.firn.inspect;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.GenericDeleteFilter;
import org.apache.iceberg.data.IdentityPartitionConverters;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.formats.FormatModelRegistry;
import org.apache.iceberg.formats.ReadBuilder;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.util.PartitionUtil;

/** Reads the last rows of a data file, a row group at a time from its end. */
final class FileTail {
    private static final Schema POSITION = new Schema(MetadataColumns.ROW_POSITION);

    /**
     * Rows as JSON, the last first.
     *
     * @param cut whether earlier rows were left out for their size
     */
    record Rows(List<String> json, long bytes, boolean cut) {}

    private final Table table;
    private final FileScanTask task;
    private final GenericDeleteFilter deletes;
    private final Deque<Long> starts;
    private long end;

    FileTail(Table table, FileScanTask task) {
        List<Long> offsets = task.file().splitOffsets();
        this.table = table;
        this.task = task;
        this.deletes = new GenericDeleteFilter(table.io(), task, table.schema(), POSITION);
        this.starts = new ArrayDeque<>(offsets == null || offsets.isEmpty() ? List.of(0L) : offsets);
        this.end = task.file().fileSizeInBytes();
    }

    boolean hasMore() {
        return !starts.isEmpty();
    }

    /** The stored size of the row group that is read next. */
    long nextBytes() {
        return end - starts.getLast();
    }

    /** The last rows of the next row group that are not deleted. One row is returned however large it is. */
    Rows next(int maxRows, long maxBytes) throws IOException {
        Rows rows = render(lastLivePositions(maxRows), maxBytes);
        end = starts.removeLast();
        return rows;
    }

    // This pass reads no columns but those that equality deletes name.
    private Deque<Long> lastLivePositions(int most) throws IOException {
        Deque<Long> positions = new ArrayDeque<>();
        try (CloseableIterable<Record> rows = deletes.filter(open(deletes.requiredSchema()))) {
            for (Record row : rows) {
                positions.addLast(positionOf(row));
                if (positions.size() > most) {
                    positions.removeFirst();
                }
            }
        }
        return positions;
    }

    private Rows render(Deque<Long> positions, long maxBytes) throws IOException {
        if (positions.isEmpty()) {
            return new Rows(List.of(), 0, false);
        }
        Deque<String> kept = new ArrayDeque<>();
        long bytes = 0;
        boolean cut = false;
        try (CloseableIterable<Record> rows = open(TypeUtil.join(table.schema(), POSITION))) {
            for (Record row : rows) {
                if (positionOf(row).equals(positions.peekFirst())) {
                    positions.removeFirst();
                    kept.addFirst(RowJson.of(table.schema().asStruct(), row));
                    bytes += kept.getFirst().getBytes(UTF_8).length;
                }
                while (bytes > maxBytes && kept.size() > 1) {
                    bytes -= kept.removeLast().getBytes(UTF_8).length;
                    cut = true;
                }
            }
        }
        return new Rows(List.copyOf(kept), bytes, cut);
    }

    private CloseableIterable<Record> open(Schema projection) {
        ReadBuilder<Record, ?> reader = FormatModelRegistry.readBuilder(
                task.file().format(), Record.class, table.io().newInputFile(task.file()));
        String mapping = table.properties().get(TableProperties.DEFAULT_NAME_MAPPING);
        if (mapping != null) {
            reader.withNameMapping(NameMappingParser.fromJson(mapping));
        }
        return reader.project(projection)
                .idToConstant(PartitionUtil.constantsMap(task, IdentityPartitionConverters::convertConstant))
                .split(starts.getLast(), nextBytes())
                .build();
    }

    private static Long positionOf(Record row) {
        return (Long) row.getField(MetadataColumns.ROW_POSITION.name());
    }
}
