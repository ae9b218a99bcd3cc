package dev.firn.table.scan;

import dev.firn.runtime.concurrent.ThreadPools;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Consumer;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.io.CloseableIterable;

/** Plans scans. */
public final class Scans {
    private Scans() {}

    /** Runs Iceberg's planning, which matches delete files to data files, on this thread. */
    public static void forEachTask(TableScan scan, Consumer<FileScanTask> action) {
        // Without an executor of its own, a scan of several manifests would use every processor.
        try (CloseableIterable<FileScanTask> tasks =
                scan.planWith(ThreadPools.SAME_THREAD).planFiles()) {
            tasks.forEach(action);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
