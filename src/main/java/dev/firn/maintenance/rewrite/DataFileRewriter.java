package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.ConcurrentChangeException;
import dev.firn.maintenance.TableLocations;
import dev.firn.maintenance.TaskContext;
import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.model.vector.StructVector;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.record.rescued.RescuedPointers;
import dev.firn.record.tape.IgnoredFields;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.storage.parquet.RollingFileWriter;
import dev.firn.storage.parquet.WriteSettings;
import dev.firn.table.scan.DataFileReader;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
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
 * Runs a {@link RewritePlan}: streams the live rows of data files into new ones, through the encoder that ingest uses.
 * The rows get the table's current schema and sort order, and keep their partition and their lineage. Where that changes
 * nothing in a file, its pages are copied instead.
 */
final class DataFileRewriter {
    // A merge may end early only once it has this many times the rows of its largest input, or it could repeat for
    // ever.
    private static final double MIN_GROWTH = 1.5;

    private final RewritePlan plan;
    private final Table table;
    private final FileIO io;
    private final FileIO spillIo;
    private final RewriteTarget target;
    private final Schema schema;
    private final WriteSettings settings;
    private final DataFileReader reader;
    private final RewriteMemory memory;
    private final @Nullable ExpiredRows expired;
    // These describe the group that is being merged: how many rows were read, which of them have expired, what the
    // names of the new files begin with, and the files that record the sort.
    private long rowsRead;
    private BitSet leftOut = new BitSet();
    private String namePrefix = "";
    private List<DataFile> sortLog = List.of();

    private DataFileRewriter(RewritePlan plan, TaskContext context, FileIO io, FileIO spillIo, RewriteMemory memory) {
        this.plan = plan;
        this.table = context.view();
        this.io = io;
        this.spillIo = spillIo;
        this.target = plan.edit() instanceof RowEdit.Convert convert
                ? new ConvertingTarget(context, convert.conversion())
                : RewriteTarget.unchanged(context);
        this.expired = plan.edit() instanceof RowEdit.Expire expire ? expire.rowsIn(table.schema()) : null;
        this.schema = target.schema();
        this.settings = WriteSettings.of(table.properties());
        this.reader = new DataFileReader(table, schema, memory.budget());
        this.memory = memory;
    }

    /**
     * Rewrites the plan's groups, or only the first files if it is another table's turn by then. It commits nothing.
     *
     * @param io for the new data files
     * @param spillIo for temporary files, which must stay until the result is committed or given up
     * @throws ConcurrentChangeException if the context's table has another schema than the one that was planned for
     * @throws UnrewritableFileException if one of the files is to blame for a failure
     */
    static RewriteResult run(RewritePlan plan, TaskContext context, FileIO io, FileIO spillIo, RewriteMemory memory) {
        if (!plan.base().allowsRunOn(context.metadata())) {
            throw new ConcurrentChangeException(context.name());
        }
        DataFileRewriter rewriter = new DataFileRewriter(plan, context, io, spillIo, memory);
        List<RewriteResult.Group> groups = new ArrayList<>();
        for (List<FileScanTask> group : plan.groups()) {
            if (groups.isEmpty() || !memory.throttle().shouldYield()) {
                groups.add(rewriter.merge(group));
            }
        }
        return new RewriteResult(groups, rewriter.target.misfits());
    }

    /**
     * Whether sorting the file would gain nothing. A file whose sort keys were too long to compare in full may not
     * claim the order in its manifest entry, so its name says that it was sorted.
     */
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

    /** Merges files of one partition, or only the first of them if it is another table's turn by then. */
    private RewriteResult.Group merge(List<FileScanTask> tasks) {
        DataFiles.Builder entry = DataFiles.builder(tasks.get(0).spec())
                .withPartition(tasks.get(0).partition());
        boolean sorted = table.sortOrder().isSorted();
        rowsRead = 0;
        leftOut = new BitSet();
        namePrefix = "";
        sortLog = List.of();
        LocationProvider locations = new NamedLocations(target.locations(), name -> namePrefix + name);
        try (RollingFileWriter writer = new RollingFileWriter(schema, settings, entry, locations, io);
                RowGroupBuffer rowGroups = new RowGroupBuffer(writer, memory.shareBytes());
                PageCopier pages = new PageCopier(
                        keepsRowsAsStored() ? tasks : List.of(), writer, schema, settings, table.io(), memory);
                SortLog log = sorted && plan.base().upserts()
                        ? new SortLog(schema, table.locationProvider(), spillIo, memory)
                        : null) {
            List<RewriteResult.Input> inputs =
                    sorted ? sort(tasks, entry, rowGroups, pages, log) : copy(tasks, rowGroups, pages);
            pages.flush();
            rowGroups.flush();
            return new RewriteResult.Group(
                    inputs, writer.finish(), sorted && log == null ? null : new RowOrder(leftOut, sortLog));
        }
    }

    private boolean keepsRowsAsStored() {
        return plan.edit() instanceof RowEdit.None
                && !plan.erasesIgnored()
                && table.sortOrder().isUnsorted();
    }

    private List<RewriteResult.Input> sort(
            List<FileScanTask> tasks,
            DataFiles.Builder entry,
            BatchSink sink,
            PageCopier pages,
            @Nullable SortLog log) {
        try (ExternalSorter sorter = new ExternalSorter(
                log == null ? schema : log.schema(), table.sortOrder(), table.locationProvider(), spillIo, memory)) {
            List<RewriteResult.Input> inputs = copy(tasks, log == null ? sorter : log.numbering(sorter), pages);
            if (sorter.isExact()) {
                entry.withSortOrder(table.sortOrder());
            } else {
                namePrefix = nearlySortedPrefix(table.sortOrder());
            }
            sorter.finish(log == null ? sink : log.recording(sink));
            if (log != null) {
                sortLog = log.finish();
            }
            return inputs;
        }
    }

    private List<RewriteResult.Input> copy(List<FileScanTask> tasks, BatchSink sink, PageCopier pages) {
        List<RewriteResult.Input> inputs = new ArrayList<>();
        long rows = 0;
        long largestRows = 0;
        BatchSink kept = plan.erasesIgnored() ? withoutIgnored(sink) : sink;
        for (FileScanTask task : tasks) {
            long before = rowsRead;
            try {
                if (pages.copy(task, sink)) {
                    rowsRead += task.file().recordCount();
                } else {
                    decode(task, expired == null ? kept : withoutExpired(expired, kept));
                }
            } catch (TooLargeException e) {
                throw new UnrewritableFileException(task.file(), e);
            }
            inputs.add(new RewriteResult.Input(task, rowsRead - before));
            rows += task.file().recordCount();
            largestRows = Math.max(largestRows, task.file().recordCount());
            if (rows >= MIN_GROWTH * largestRows && memory.throttle().shouldYield()) {
                break;
            }
        }
        return inputs;
    }

    /** Removes the values that were rescued before their fields came to be ignored. */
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

    private void decode(FileScanTask task, BatchSink sink) {
        try (DataFileReader.LiveRows rows = memory.retrying(
                sink::flush, () -> UnrewritableFileException.blaming(task.file(), () -> reader.open(task)))) {
            while (true) {
                memory.throttle().pause();
                Optional<ReservedBatch> batch = memory.retrying(
                        sink::flush,
                        () -> UnrewritableFileException.blaming(
                                task.file(), () -> target.next(rows, sink.roomBytes())));
                if (batch.isEmpty()) {
                    return;
                }
                rowsRead += batch.get().rows();
                sink.add(batch.get());
            }
        }
    }
}
