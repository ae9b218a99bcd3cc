package dev.firn.maintenance.rewrite;

import dev.firn.storage.parquet.RollingFileWriter;
import dev.firn.storage.parquet.RowGroupJoiner;
import dev.firn.storage.parquet.WriteSettings;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.io.FileIO;

/**
 * Decides which files of one merge are copied page by page, and copies them. Each change between copying and decoding ends a
 * row group, so it copies only long runs of files.
 */
final class PageCopier implements AutoCloseable {
    // A run is long if its files fill this part of the memory for a row group, or if it is the whole merge.
    private static final int PARTS_OF_SHARE = 8;

    private final RowGroupJoiner joiner;
    private final FileIO io;
    private final RewriteMemory memory;
    private final Set<String> candidates = new HashSet<>();
    private boolean hasCopied;

    /** It copies none but these files, which are in the order of the merge. */
    PageCopier(
            List<FileScanTask> tasks,
            RollingFileWriter writer,
            Schema schema,
            WriteSettings settings,
            FileIO io,
            RewriteMemory memory) {
        this.joiner = new RowGroupJoiner(writer, schema, settings, memory.budget(), memory.shareBytes());
        this.io = io;
        this.memory = memory;
        int start = 0;
        for (int end = 0; end <= tasks.size(); end++) {
            if (end == tasks.size()
                    || !tasks.get(end).deletes().isEmpty()
                    || !RowGroupJoiner.mayTake(tasks.get(end).file(), settings)) {
                List<FileScanTask> run = tasks.subList(start, end);
                if (run.size() == tasks.size() || RewritePlan.bytesOf(run) >= memory.shareBytes() / PARTS_OF_SHARE) {
                    run.forEach(task -> candidates.add(task.file().location()));
                }
                start = end + 1;
            }
        }
    }

    /**
     * Returns whether it has taken the file. If not, it has written all that it holds, and the file is to be decoded.
     *
     * @param decoded holds rows of earlier files, which are written first
     */
    boolean copy(FileScanTask task, BatchSink decoded) {
        DataFile file = task.file();
        Runnable free = () -> {
            joiner.flush();
            decoded.flush();
        };
        try (RowGroupJoiner.Input input = !candidates.contains(file.location())
                ? null
                : memory.retrying(free, () -> UnrewritableFileException.blaming(file, () -> joiner.open(file, io)))
                        .orElse(null)) {
            if (input == null) {
                if (hasCopied && candidates.contains(file.location())) {
                    // Another engine's files may alternate with Firn's from here on.
                    candidates.clear();
                }
                joiner.flush();
                return false;
            }
            decoded.flush();
            while (input.hasNext()) {
                memory.throttle().pause();
                input.makeRoom();
                memory.retrying(
                        free,
                        () -> UnrewritableFileException.blaming(file, () -> {
                            input.loadNext();
                            return true;
                        }));
            }
            hasCopied = true;
            return true;
        }
    }

    void flush() {
        joiner.flush();
    }

    @Override
    public void close() {
        joiner.close();
    }
}
