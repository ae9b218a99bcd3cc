package dev.firn.maintenance;

import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.storage.parquet.WriteSettings;
import dev.firn.table.conversion.PendingConversion;
import dev.firn.table.deletes.DeleteFileRewriter;
import dev.firn.table.scan.OutdatedFiles;
import dev.firn.table.scan.Scans;
import dev.firn.table.scan.UnreadableFileException;
import dev.firn.table.scan.UuidBounds;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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
import org.apache.iceberg.util.ContentFileUtil;

/**
 * What compaction makes of each single file of one table. In an upsert table the smallest files are minor compaction's, and
 * are left to it unless a user has asked. The task for outdated files takes those alone.
 */
final class CompactionRules {
    private static final int MANY_DELETE_FILES = 10;
    private static final double MANY_DELETED_ROWS = 0.3;
    // More die during the rewrite, and the key index pays for each, as every scan does.
    private static final double MANY_DELETED_ROWS_WITH_UPSERTS = 0.15;
    private static final long MAX_MINOR_BYTES = 16 << 20;
    // Each data file is compared with all of them, so these cost time.
    private static final long MAX_EQUALITY_DELETES = 500_000;

    private final TaskContext context;
    private final TaskType type;
    private final boolean upserts;
    private final long targetBytes;
    private final int maxRowGroups;
    private final Optional<PendingConversion> conversion;
    private final UuidBounds uuidBounds;
    private final RewriteMemory memory;
    private final OutdatedFiles outdatedFiles;
    private final FileFindings findings;
    // Planning asks several times of each file.
    private final Map<String, Boolean> valuesToErase = new HashMap<>();

    CompactionRules(TaskContext context, TaskType type, MemoryBudget budget, FileFindings findings) {
        WriteSettings settings = WriteSettings.of(context.metadata().properties());
        this.context = context;
        this.type = type;
        this.upserts = MaintenancePolicy.hasUpserts(context.metadata());
        this.targetBytes = settings.fileBytes();
        this.maxRowGroups = settings.maxRowGroups(RewriteTarget.schemaOf(context.metadata()));
        this.uuidBounds = new UuidBounds(context.metadata(), context.view().io(), budget);
        this.conversion = PendingConversion.of(context.metadata());
        this.memory = RewriteMemory.waiting(budget, context);
        this.outdatedFiles = new OutdatedFiles(context.view(), memory.budget());
        this.findings = findings;
    }

    long targetBytes() {
        return targetBytes;
    }

    /** Gives each file that can be rewritten, and reports why the others cannot. */
    void forEachCandidate(Consumer<FileScanTask> action) {
        List<String> columns = type == TaskType.OUTDATED_FILES ? outdatedFiles.columns() : uuidBounds.columns();
        TableScan scan = context.view().newScan();
        Scans.forEachTask(columns.isEmpty() ? scan : scan.includeColumnStats(columns), task -> {
            context.throttle().pause();
            if (type == TaskType.OUTDATED_FILES) {
                if (outdatedFiles.mayBeOutdated(task.file()) && canRewrite(task) && isOutdated(task.file())) {
                    action.accept(task);
                }
            } else if ((context.requested() || (type == TaskType.MINOR_COMPACTION) == isMinor(task))
                    && canRewrite(task)) {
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

    /** Whether the file is worth rewriting whatever its size. */
    boolean isOverdue(FileScanTask task) {
        return type == TaskType.OUTDATED_FILES
                || hasManyDeletes(task)
                || (context.trigger().erasesFrom(task.file()) && hasValuesToErase(task.file()))
                || (!uuidBounds.columns().isEmpty()
                        && findings.misleading.get(
                                task.file().location(), location -> uuidBounds.mislead(task.file())));
    }

    /** As far as the entries of its delete files tell. */
    static long deletedRows(FileScanTask task) {
        return task.deletes().stream()
                .filter(ContentFileUtil::isFileScoped)
                .mapToLong(DeleteFile::recordCount)
                .sum();
    }

    private boolean isMinor(FileScanTask task) {
        return upserts && isSmall(task) && task.length() < MAX_MINOR_BYTES;
    }

    private boolean isOutdated(DataFile file) {
        FileFindings.Comparison key =
                new FileFindings.Comparison(file.location(), context.metadata().currentSchemaId());
        Boolean outdated = findings.outdated.getIfPresent(key);
        if (outdated == null) {
            outdated = reading(file, outdatedFiles::isOutdated);
            findings.outdated.put(key, outdated);
        }
        return outdated;
    }

    private boolean hasValuesToErase(DataFile file) {
        return valuesToErase.computeIfAbsent(
                file.location(), location -> reading(file, outdatedFiles::hasValuesToErase));
    }

    private boolean reading(DataFile file, Predicate<DataFile> test) {
        try {
            return memory.retrying(() -> {}, () -> test.test(file));
        } catch (UnreadableFileException | NotFoundException | TooLargeException e) {
            throw DataFileRewriter.cannotRewrite(file, e, findings.leftAlone::put);
        }
    }

    /** Reports why not. A file that has failed keeps its table failing for as long as it is left alone. */
    private boolean canRewrite(FileScanTask task) {
        String location = task.file().location();
        String failure = findings.leftAlone.getIfPresent(location);
        if (failure != null) {
            context.skip("%s is not compacted, as %s".formatted(location, failure));
            context.report().unresolved = new ValidationException("Cannot compact %s, as %s", location, failure);
            return false;
        }
        Optional<String> reason = skipReason(task);
        reason.ifPresent(context::skip);
        return reason.isEmpty();
    }

    private boolean hasManyDeletes(FileScanTask task) {
        // An upsert table's own delete files are folded, which costs far less.
        long deleteFiles = task.deletes().stream()
                .filter(deletes -> !upserts
                        || DeleteFileRewriter.needsRewrite(
                                deletes, context.metadata().formatVersion()))
                .count();
        return !task.deletes().isEmpty()
                && ((context.requested() && isSmall(task))
                        || context.trigger().erasesFrom(task.file())
                        || deleteFiles >= MANY_DELETE_FILES
                        || deletedRows(task)
                                >= (upserts ? MANY_DELETED_ROWS_WITH_UPSERTS : MANY_DELETED_ROWS)
                                        * task.file().recordCount());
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
