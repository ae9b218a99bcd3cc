package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.MaintenancePolicy;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskServices;
import dev.firn.table.deletes.DeleteFileRewriter;
import dev.firn.table.scan.UuidBounds;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.util.ContentFileUtil;

/** The rules of compaction proper, which takes files for their size, their deletes, or what an erasure must remove. */
final class SizeAndDeleteRules extends CompactionRules {
    private static final int MANY_DELETE_FILES = 10;
    private static final double MANY_DELETED_ROWS = 0.3;
    // Lower in an upsert table, where more rows die during the rewrite, and each dead row slows the key index too.
    private static final double MANY_DELETED_ROWS_WITH_UPSERTS = 0.15;
    private static final long MAX_MINOR_BYTES = 16 << 20;

    /** Which files a task considers. Compaction and minor compaction run side by side, so they must not share any. */
    enum Scope {
        ALL_FILES,
        /** The smallest files of an upsert table. */
        MINOR_FILES,
        /** All but the minor files. */
        LARGER_FILES
    }

    private final Scope scope;
    private final boolean upserts;
    private final UuidBounds uuidBounds;
    // Planning asks several times about each file, and the answer costs a read.
    private final Map<String, Boolean> valuesToErase = new HashMap<>();

    SizeAndDeleteRules(TaskContext context, TaskServices services, Scope scope) {
        super(context, services);
        this.scope = scope;
        this.upserts = MaintenancePolicy.hasUpserts(context.metadata());
        this.uuidBounds = new UuidBounds(context.metadata(), context.view().io(), services.budget());
    }

    @Override
    List<String> columnsWithStats() {
        return uuidBounds.columns();
    }

    @Override
    boolean isCandidate(FileScanTask task) {
        boolean inScope = switch (scope) {
            case ALL_FILES -> true;
            case MINOR_FILES -> isMinor(task);
            case LARGER_FILES -> !isMinor(task);
        };
        return inScope && canRewrite(task);
    }

    @Override
    boolean isOverdue(FileScanTask task) {
        return hasManyDeletes(task)
                || (context.trigger().erasesFrom(task.file()) && hasValuesToErase(task.file()))
                || (!uuidBounds.columns().isEmpty()
                        && findings.misleading()
                                .get(task.file().location(), location -> uuidBounds.mislead(task.file())));
    }

    /** How many of the file's rows are deleted, as far as the manifest entries of its delete files tell. */
    static long deletedRows(FileScanTask task) {
        return task.deletes().stream()
                .filter(ContentFileUtil::isFileScoped)
                .mapToLong(DeleteFile::recordCount)
                .sum();
    }

    private boolean isMinor(FileScanTask task) {
        return upserts && isSmall(task) && task.length() < MAX_MINOR_BYTES;
    }

    private boolean hasValuesToErase(DataFile file) {
        return valuesToErase.computeIfAbsent(
                file.location(), location -> reading(file, outdatedFiles::hasValuesToErase));
    }

    private boolean hasManyDeletes(FileScanTask task) {
        // The delete files that upserts write do not count, as folding them costs far less than a rewrite.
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
}
