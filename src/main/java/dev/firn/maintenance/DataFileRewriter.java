package dev.firn.maintenance;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.model.vector.StructVector;
import dev.firn.record.value.IgnoredFields;
import dev.firn.record.value.RescuedColumn;
import dev.firn.record.value.RescuedPointers;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.storage.parquet.RollingFileWriter;
import dev.firn.storage.parquet.WriteSettings;
import dev.firn.table.scan.DataFileReader;
import dev.firn.table.scan.NoPlaceForValueException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Streams the live rows of data files into new ones, through the encoder that ingest uses. They get the table's current
 * schema and sort order, and keep their partition and their lineage.
 */
final class DataFileRewriter {
    // A rewrite that is cut short must still make its rows' files larger, or it could repeat for ever.
    private static final double MIN_GROWTH = 1.5;

    /** A file as it was read, and how many live rows it had. */
    record Input(FileScanTask task, long rows) {}

    /**
     * Files that have the same live rows as those that they replace, apart from any that have expired.
     *
     * @param order null if the rows were sorted in a table that has no use for it
     */
    record Rewrite(
            List<Input> inputs,
            List<DataFile> written,
            @Nullable RowOrder order) {
        long rowsLeftOut() {
            return inputs.stream().mapToLong(Input::rows).sum()
                    - written.stream().mapToLong(DataFile::recordCount).sum();
        }
    }

    private final TaskContext context;
    private final Table table;
    private final FileIO io;
    private final RewriteTarget target;
    private final Schema schema;
    private final WriteSettings settings;
    private final DataFileReader reader;
    private final RewriteMemory memory;
    private final BiConsumer<String, String> leaveAlone;
    private @Nullable ExpiredRows expired;
    // Of the present merge: how many rows it has read, and which of those have expired.
    private long rowsRead;
    private BitSet leftOut = new BitSet();
    // Also of the present merge: what the names of its files begin with.
    private String namePrefix = "";

    /**
     * Prepares to rewrite files of the context's table.
     *
     * @param leaveAlone is told the location of a file that cannot be rewritten, and why
     */
    DataFileRewriter(
            TaskContext context,
            RewriteTarget target,
            FileIO io,
            RewriteMemory memory,
            BiConsumer<String, String> leaveAlone) {
        this.context = context;
        this.table = context.view();
        this.io = io;
        this.schema = target.schema();
        this.target = target;
        this.settings = WriteSettings.of(table.properties());
        this.reader = new DataFileReader(table, schema, memory.budget());
        this.memory = memory;
        this.leaveAlone = leaveAlone;
    }

    /** Makes it leave these rows out. */
    DataFileRewriter without(ExpiredRows rows) {
        expired = rows;
        return this;
    }

    /** Whether sorting the file would gain nothing. One with truncated sort keys may not claim the order, so its name tells. */
    static boolean isSorted(DataFile file, SortOrder order) {
        return Objects.equals(file.sortOrderId(), order.orderId())
                || TableLocations.fileName(file.location()).startsWith(nearlySortedPrefix(order));
    }

    private static String nearlySortedPrefix(SortOrder order) {
        return "sorted-" + order.orderId() + "-";
    }

    /** Why Firn cannot rewrite this file, if it cannot. */
    static Optional<String> obstacle(TableMetadata table, FileScanTask task) {
        if (task.file().format() == FileFormat.ORC
                || task.deletes().stream().anyMatch(deletes -> deletes.format() == FileFormat.ORC)) {
            return Optional.of("ORC files are not compacted");
        }
        if (table.formatVersion() >= 3 && task.file().firstRowId() == null) {
            return Optional.of(
                    "Files are not compacted until the first commit after the upgrade has given them row ids");
        }
        if (task.spec().fields().stream().anyMatch(field -> table.schema().findField(field.sourceId()) == null)) {
            return Optional.of("Files that are partitioned by a dropped column are not compacted");
        }
        return Optional.empty();
    }

    /**
     * Merges files of one partition, or only the first of them if it is another table's turn by then.
     *
     * @param spillIo for temporary files, which the caller discards once it is done with the rewrite's order
     */
    Rewrite merge(List<FileScanTask> tasks, FileIO spillIo) {
        DataFiles.Builder entry = DataFiles.builder(tasks.get(0).spec())
                .withPartition(tasks.get(0).partition());
        boolean sorted = table.sortOrder().isSorted();
        rowsRead = 0;
        leftOut = new BitSet();
        namePrefix = "";
        LocationProvider locations = new NamedLocations(target.locations(), name -> namePrefix + name);
        try (RollingFileWriter writer = new RollingFileWriter(schema, settings, entry, locations, io);
                RowGroupBuffer rowGroups = new RowGroupBuffer(writer, memory.shareBytes());
                RecordedRowOrder recorded = sorted && MaintenancePolicy.hasUpserts(context.metadata())
                        ? new RecordedRowOrder(schema, table.locationProvider(), spillIo, memory)
                        : null) {
            List<Input> inputs = sorted ? sort(tasks, entry, rowGroups, recorded, spillIo) : copy(tasks, rowGroups);
            rowGroups.flush();
            List<DataFile> written = writer.finish();
            RowOrder order = sorted ? recorded : RowOrder.UNCHANGED;
            return new Rewrite(inputs, written, order == null || leftOut.isEmpty() ? order : order.skipping(leftOut));
        }
    }

    private List<Input> sort(
            List<FileScanTask> tasks,
            DataFiles.Builder entry,
            BatchSink sink,
            @Nullable RecordedRowOrder recorded,
            FileIO spillIo) {
        try (ExternalSorter sorter = new ExternalSorter(
                recorded == null ? schema : recorded.schema(),
                table.sortOrder(),
                table.locationProvider(),
                spillIo,
                memory)) {
            List<Input> inputs = copy(tasks, recorded == null ? sorter : recorded.numbering(sorter));
            if (sorter.isExact()) {
                entry.withSortOrder(table.sortOrder());
            } else {
                namePrefix = nearlySortedPrefix(table.sortOrder());
            }
            sorter.finish(recorded == null ? sink : recorded.recording(sink));
            if (recorded != null) {
                recorded.finish();
            }
            return inputs;
        }
    }

    private List<Input> copy(List<FileScanTask> tasks, BatchSink sink) {
        List<Input> inputs = new ArrayList<>();
        long rows = 0;
        long largestRows = 0;
        BatchSink kept = context.trigger().erases() ? withoutIgnored(sink) : sink;
        for (FileScanTask task : tasks) {
            long before = rowsRead;
            try {
                copy(task, expired == null ? kept : withoutExpired(expired, kept));
            } catch (TooLargeException e) {
                throw cannotRewrite(task.file(), e, leaveAlone);
            }
            inputs.add(new Input(task, rowsRead - before));
            rows += task.file().recordCount();
            largestRows = Math.max(largestRows, task.file().recordCount());
            if (rows >= MIN_GROWTH * largestRows && context.throttle().shouldYield()) {
                break;
            }
        }
        return inputs;
    }

    /** Only an erasure removes what was rescued before its field was ignored, as a mistaken pattern must cost no old values. */
    private BatchSink withoutIgnored(BatchSink sink) {
        IgnoredFields ignored = new IgnoredFields(table.properties());
        Types.NestedField rescued = RescuedColumn.of(schema).orElse(null);
        if (ignored.isEmpty() || rescued == null) {
            return sink;
        }
        int position = schema.columns().indexOf(rescued);
        return BatchSink.mapping(sink, batch -> {
            StructVector root = batch.batch().root();
            if (root.filled(position) instanceof BytesVector values) {
                root.replace(
                        position,
                        memory.retrying(sink::flush, () -> RescuedPointers.without(values, ignored, batch.memory())));
            }
            return batch;
        });
    }

    private BatchSink withoutExpired(ExpiredRows rows, BatchSink sink) {
        return BatchSink.mapping(sink, batch -> {
            long first = rowsRead - batch.rows();
            return memory.retrying(
                    sink::flush,
                    () -> rows.remove(batch, memory.budget(), row -> leftOut.set(Math.toIntExact(first + row))));
        });
    }

    private void copy(FileScanTask task, BatchSink sink) {
        try (DataFileReader.LiveRows rows =
                memory.retrying(sink::flush, () -> reading(task, () -> reader.open(task)))) {
            while (true) {
                context.throttle().pause();
                Optional<ReservedBatch> batch =
                        memory.retrying(sink::flush, () -> reading(task, () -> target.next(rows, sink.roomBytes())));
                if (batch.isEmpty()) {
                    return;
                }
                rowsRead += batch.get().rows();
                sink.add(batch.get());
            }
        }
    }

    private <T> T reading(FileScanTask task, Supplier<T> read) {
        try {
            return read.get();
        } catch (BudgetFullException | TooLargeException | NoPlaceForValueException e) {
            throw e;
        } catch (RuntimeException e) {
            throw cannotRewrite(task.file(), e, leaveAlone);
        }
    }

    /** Tells {@code leaveAlone} of a file that could not be read, and returns the failure to throw. */
    static UncheckedIOException cannotRewrite(
            DataFile file, RuntimeException cause, BiConsumer<String, String> leaveAlone) {
        String why = cause instanceof TooLargeException
                ? "one of its rows needs more memory than firn.limits.buffer has: raise that limit, or delete the row"
                : "it could not be read: verify the table";
        leaveAlone.accept(file.location(), why);
        String message = "Cannot compact %s, as %s".formatted(file.location(), why);
        // The budget's own message advises a producer to send smaller batches.
        return new UncheckedIOException(
                message, new IOException(cause instanceof TooLargeException ? new TooLargeException(message) : cause));
    }
}
