package dev.firn.inspect;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.util.ScanTaskUtil;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.util.RawValue;

/**
 * The rows that arrived last, newest first: by commit, then by their place in its files. The cost does not grow with
 * the table.
 *
 * @param records each a JSON object in the form that Firn's input takes
 * @param truncated whether a bound on bytes ended the list before the limit did
 */
public record NewestRows(@Nullable String snapshotId, List<RawValue> records, boolean truncated) {
    private static final long MAX_JSON_BYTES = 8 << 20;
    private static final long MAX_READ_BYTES = 256 << 20;

    public static NewestRows read(Table table, int limit) {
        Snapshot snapshot = table.currentSnapshot();
        if (snapshot == null) {
            return new NewestRows(null, List.of(), false);
        }
        List<RawValue> records = new ArrayList<>();
        try {
            boolean whole = collect(table, new NewestFiles(table, snapshot), limit, records);
            return new NewestRows(Long.toString(snapshot.snapshotId()), records, !whole);
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read the rows of " + table.name(), e);
        }
    }

    /** Returns false if it stopped at a bound other than the limit. */
    private static boolean collect(Table table, NewestFiles files, int limit, List<RawValue> records)
            throws IOException {
        long jsonBytes = 0;
        long readBytes = 0;
        for (FileScanTask task = files.next(); task != null; task = files.next()) {
            // Deletes are held in memory, so these count before they are read.
            readBytes += ScanTaskUtil.contentSizeInBytes(task.deletes());
            FileTail tail = new FileTail(table, task);
            while (tail.hasMore()) {
                if (readBytes >= MAX_READ_BYTES || jsonBytes >= MAX_JSON_BYTES) {
                    return false;
                }
                readBytes += tail.nextBytes();
                FileTail.Rows rows = tail.next(limit - records.size(), MAX_JSON_BYTES - jsonBytes);
                rows.json().forEach(json -> records.add(new RawValue(json)));
                jsonBytes += rows.bytes();
                if (rows.cut() || records.size() == limit) {
                    return !rows.cut();
                }
            }
        }
        return !files.leftSomeOut();
    }
}
