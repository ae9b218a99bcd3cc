package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.FileFindings;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskServices;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.storage.parquet.WriteSettings;
import dev.firn.table.conversion.PendingConversion;
import dev.firn.table.scan.OutdatedFiles;
import dev.firn.table.scan.Scans;
import dev.firn.table.scan.UnreadableFileException;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.SortOrder;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.exceptions.ValidationException;

/**
 * Judges the data files of one table, one at a time, for {@link MergeSelection}. A subclass says which files it wants.
 */
abstract class CompactionRules {
    // Every data file is compared with all its equality deletes, so too many make a rewrite very slow.
    private static final long MAX_EQUALITY_DELETES = 500_000;

    final TaskContext context;
    final OutdatedFiles outdatedFiles;
    final FileFindings findings;
    private final long targetBytes;
    private final int maxRowGroups;
    private final Optional<PendingConversion> conversion;
    private final RewriteMemory memory;

    CompactionRules(TaskContext context, TaskServices services) {
        WriteSettings settings = WriteSettings.of(context.metadata().properties());
        this.context = context;
        this.targetBytes = settings.fileBytes();
        this.maxRowGroups = settings.maxRowGroups(RewriteTarget.schemaOf(context.metadata()));
        this.conversion = PendingConversion.of(context.metadata());
        this.memory = RewriteMemory.waiting(services.budget(), context);
        this.outdatedFiles = new OutdatedFiles(context.view(), memory.budget());
        this.findings = services.findings();
    }

    /** The columns whose statistics these rules need from each file's manifest entry. */
    abstract List<String> columnsWithStats();

    /** Whether the file may be merged at all. That includes asking {@link #canRewrite}. */
    abstract boolean isCandidate(FileScanTask task);

    /** Whether a candidate is worth rewriting whatever its size. */
    abstract boolean isOverdue(FileScanTask task);

    long targetBytes() {
        return targetBytes;
    }

    void forEachCandidate(Consumer<FileScanTask> action) {
        List<String> columns = columnsWithStats();
        TableScan scan = context.view().newScan();
        Scans.forEachTask(columns.isEmpty() ? scan : scan.includeColumnStats(columns), task -> {
            context.throttle().pause();
            if (isCandidate(task)) {
                action.accept(task);
            }
        });
    }

    /** Whether the file has less than half of the size, and of the row groups, at which a file is full. */
    boolean isSmall(FileScanTask task) {
        List<Long> rowGroups = task.file().splitOffsets();
        return task.length() < targetBytes / 2 && (rowGroups == null || rowGroups.size() <= maxRowGroups / 2);
    }

    boolean isUnsorted(DataFile file) {
        SortOrder order = context.metadata().sortOrder();
        return order.isSorted() && !DataFileRewriter.isSorted(file, order);
    }

    /** Runs a test that reads the file, and waits for memory if it must. */
    boolean reading(DataFile file, Predicate<DataFile> test) {
        try {
            return memory.retrying(() -> {}, () -> test.test(file));
        } catch (UnreadableFileException | NotFoundException | TooLargeException e) {
            throw new UnrewritableFileException(file, e);
        }
    }

    /**
     * If not, the report says why. A file on which a rewrite has failed keeps its table failing while it is left alone.
     */
    boolean canRewrite(FileScanTask task) {
        String location = task.file().location();
        String failure = findings.leftAlone().getIfPresent(location);
        if (failure != null) {
            context.skip("%s is not compacted, as %s".formatted(location, failure));
            context.report().stillFailing(new ValidationException("Cannot compact %s, as %s", location, failure));
            return false;
        }
        Optional<String> reason = skipReason(task);
        reason.ifPresent(context::skip);
        return reason.isEmpty();
    }

    private Optional<String> skipReason(FileScanTask task) {
        DataFile file = task.file();
        long equalityDeletes = task.deletes().stream()
                .filter(deletes -> deletes.content() == FileContent.EQUALITY_DELETES)
                .mapToLong(DeleteFile::recordCount)
                .sum();
        if (equalityDeletes > MAX_EQUALITY_DELETES) {
            return Optional.of("Files with over %d equality deletes are not compacted".formatted(MAX_EQUALITY_DELETES));
        }
        if (conversion.filter(pending -> pending.hasConverted(file)).isPresent()) {
            return Optional.of("Converted files are not compacted until their conversion is done");
        }
        return DataFileRewriter.obstacle(context.metadata(), task);
    }
}
