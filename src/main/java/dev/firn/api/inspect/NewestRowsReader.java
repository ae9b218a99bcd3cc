package dev.firn.api.inspect;

import dev.firn.model.vector.ReservedBatch;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.table.scan.DataFileReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.util.ScanTaskUtil;
import tools.jackson.databind.util.RawValue;

/**
 * Reads {@link NewestRows}. The rows stay in vectors that are charged to the memory budget until this reader is closed.
 */
public final class NewestRowsReader implements AutoCloseable {
    private static final long MAX_JSON_BYTES = 8 << 20;
    private static final long MAX_VECTOR_BYTES = 4 * MAX_JSON_BYTES;
    private static final long MAX_DELETE_BYTES = 256 << 20;

    private final Table table;
    private final Schema columns;
    private final MemoryBudget budget;
    private final List<ReservedBatch> batches = new ArrayList<>();
    private final List<RawValue> records = new ArrayList<>();
    private long jsonBytes;
    private long vectorBytes;

    public NewestRowsReader(Table table, MemoryBudget budget) {
        this(table, table.schema(), budget);
    }

    /** Reads only these of the table's columns. */
    public NewestRowsReader(Table table, Schema columns, MemoryBudget budget) {
        this.table = table;
        this.columns = columns;
        this.budget = budget;
    }

    /** May be called once. The newest row is returned however large it is. */
    public NewestRows read(int limit) {
        Snapshot snapshot = table.currentSnapshot();
        if (snapshot == null) {
            return new NewestRows(null, List.of(), false);
        }
        try {
            boolean whole = collect(new NewestFiles(table, snapshot), limit);
            return new NewestRows(Long.toString(snapshot.snapshotId()), records, !whole);
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read the rows of " + table.name(), e);
        }
    }

    @Override
    public void close() {
        batches.forEach(ReservedBatch::close);
    }

    /** Returns false if it stopped at a bound other than the limit. */
    private boolean collect(NewestFiles files, int limit) throws IOException {
        DataFileReader reader = new DataFileReader(table, columns, budget);
        long deleteBytes = 0;
        for (FileScanTask task = files.next(); task != null; task = files.next()) {
            deleteBytes += ScanTaskUtil.contentSizeInBytes(task.deletes());
            if (deleteBytes >= MAX_DELETE_BYTES) {
                return false;
            }
            try (DataFileReader.LiveRows rows = reader.open(task)) {
                if (!collect(rows, task.file().recordCount(), limit)) {
                    return false;
                }
            }
            if (records.size() == limit) {
                return true;
            }
        }
        return !files.leftSomeOut();
    }

    /**
     * Reads a file's live rows from its end, a window of rows at a time. A window that does not fit in one batch is
     * halved and read again. Returns false if it stopped at a bound on bytes.
     */
    private boolean collect(DataFileReader.LiveRows rows, long rowCount, int limit) {
        long end = rows.endOfLiveRows(rowCount);
        long window = limit;
        while (end > 0 && records.size() < limit) {
            if (vectorBytes > MAX_VECTOR_BYTES || jsonBytes >= MAX_JSON_BYTES) {
                return false;
            }
            long from = end;
            for (long live = 0; from > 0 && live < Math.min(window, limit - records.size()); live++) {
                from = Math.max(0, rows.endOfLiveRows(from) - 1);
            }
            rows.seek(from);
            ReservedBatch batch =
                    Objects.requireNonNull(rows.next(end, Math.min(MAX_JSON_BYTES, OfBudget.SHOWN_ROWS.of(budget))));
            if (rows.position() < end) {
                batch.close();
                window = Math.max(1, Math.min(window, end - from) / 2);
            } else if (add(batch)) {
                end = rows.endOfLiveRows(from);
                window = Math.min(limit, 2 * window);
            } else {
                return false;
            }
        }
        return true;
    }

    /** Adds the batch's rows to the result, last row first. Returns false if the bound on JSON bytes left some out. */
    private boolean add(ReservedBatch batch) {
        batches.add(batch);
        vectorBytes += batch.bytes();
        for (int row = batch.rows() - 1; row >= 0; row--) {
            RowJson json = new RowJson(batch.batch(), row);
            jsonBytes += json.length();
            if (jsonBytes > MAX_JSON_BYTES && !records.isEmpty()) {
                return false;
            }
            records.add(new RawValue(json));
        }
        return true;
    }
}
