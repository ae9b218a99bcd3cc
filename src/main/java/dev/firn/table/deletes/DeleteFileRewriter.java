package dev.firn.table.deletes;

import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.scan.DeletedRows;
import dev.firn.table.scan.PositionDeleteReader;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.ContentFileUtil;
import org.apache.iceberg.util.DeleteFileSet;

/**
 * Replaces a data file's delete files by one that removes the same rows, and drops those that apply to nothing. It
 * works beside other writers and holds them up only for its commit, so do not call it within one. A failure leaves the
 * table's rows as they are.
 */
public final class DeleteFileRewriter {
    /** In the summary of each snapshot that maintenance makes by rewriting. Its value is the task. */
    public static final String REWRITE_MARK = "firn.maintenance";

    /** The name of the maintenance task that folds delete files. */
    public static final String TASK = "deletes";

    private static final int MAX_ATTEMPTS = 8;
    private static final int FILES_WORTH_FOLDING = 8;
    // A large file is folded only if it has at most this many times the positions of the smaller ones together, so that
    // each position is rewritten only a few times.
    private static final int SIZE_RATIO = 4;
    // A file with no more positions than this is always folded, as copying them costs less than opening it on every
    // scan.
    private static final int FEW_POSITIONS = 5000;

    /** Some delete files of one data file. */
    private record Fold(FileScanTask task, List<DeleteFile> files) {
        String dataFile() {
            return task.file().location();
        }
    }

    /** Stages the change, and returns the written files that it has used, or nothing if it has staged nothing. */
    private interface Change extends BiFunction<CommitAttempt, List<DeleteFile>, Optional<List<DeleteFile>>> {}

    private final OpenTable table;
    private final MemoryBudget budget;

    public DeleteFileRewriter(OpenTable table, MemoryBudget budget) {
        this.table = table;
        this.budget = budget;
    }

    /**
     * Whether upserts cannot work with this delete file. They need deletes that each name one data file, as a vector
     * from format version 3 on and as a position delete file before.
     */
    public static boolean needsRewrite(DeleteFile file, int formatVersion) {
        return !ContentFileUtil.isFileScoped(file)
                || ContentFileUtil.isDV(file) != DeleteFileWriter.usesVectors(formatVersion);
    }

    /**
     * Replaces every file that {@linkplain #needsRewrite needs it}. It does so in one commit, as some readers return
     * deleted rows from a snapshot that has both vectors and delete files.
     *
     * @throws CommitFailedException if others keep changing the same files
     */
    public void normalize() {
        for (int attempts = 0; attempts < MAX_ATTEMPTS; attempts++) {
            TableMetadata base = table.refresh();
            LiveDeletes planned = LiveDeletes.of(table.view(base));
            List<Fold> folds = needingRewrite(planned, base);
            if ((folds.isEmpty()
                            && planned.dangling().stream().noneMatch(file -> needsRewrite(file, base.formatVersion())))
                    || writeAndCommit(base, folds, (attempt, written) -> stageNormalized(attempt, folds, written))) {
                return;
            }
        }
        throw new CommitFailedException(
                "Cannot rewrite the delete files of %s: other writers kept changing them", table.name());
    }

    /** Folds the smaller position delete files of each data file that has many, and returns whether it committed. */
    public boolean fold() {
        TableMetadata base = table.refresh();
        LiveDeletes planned = LiveDeletes.of(table.view(base));
        List<Fold> folds = planned.tasks().values().stream()
                .map(task -> new Fold(task, worthFolding(task, base)))
                .filter(fold -> fold.files().size() > 1)
                .toList();
        return !(folds.isEmpty() && planned.dangling().isEmpty())
                && writeAndCommit(base, folds, (attempt, written) -> stageFolded(attempt, folds, written));
    }

    private static List<Fold> needingRewrite(LiveDeletes deletes, TableMetadata table) {
        return deletes.tasks().values().stream()
                .filter(task -> task.deletes().stream().anyMatch(file -> needsRewrite(file, table.formatVersion())))
                .map(task -> new Fold(task, task.deletes()))
                .toList();
    }

    private static List<DeleteFile> worthFolding(FileScanTask task, TableMetadata table) {
        List<DeleteFile> files = task.deletes().stream()
                .filter(file -> !needsRewrite(file, table.formatVersion()))
                .sorted(Comparator.comparingLong(DeleteFile::recordCount))
                .toList();
        int chosen = 0;
        long smaller = 0;
        for (int i = 0; files.size() >= FILES_WORTH_FOLDING && i < files.size(); i++) {
            if (files.get(i).recordCount() <= Math.max(FEW_POSITIONS, SIZE_RATIO * smaller)) {
                chosen = i + 1;
            }
            smaller += files.get(i).recordCount();
        }
        return files.subList(0, chosen);
    }

    /**
     * Stages a row delta, not a {@code replace} snapshot. Another engine's compaction ignores {@code replace} snapshots
     * when it checks for conflicts. It would go on to commit, and count on an equality delete that this has removed.
     */
    private static Optional<List<DeleteFile>> stageNormalized(
            CommitAttempt attempt, List<Fold> folds, List<DeleteFile> written) {
        LiveDeletes now = LiveDeletes.of(attempt.table());
        if (needingRewrite(now, attempt.base()).size() != folds.size()
                || !folds.stream().allMatch(fold -> now.of(fold.dataFile()).equals(DeleteFileSet.of(fold.files())))) {
            return Optional.empty();
        }
        RowDelta delta = marked(attempt.table().newRowDelta())
                .validateFromSnapshot(attempt.base().currentSnapshot().snapshotId());
        folds.forEach(fold -> fold.files().forEach(delta::removeDeletes));
        now.dangling().forEach(delta::removeDeletes);
        written.forEach(delta::addDeletes);
        delta.commit();
        return Optional.of(written);
    }

    /** Leaves out the folds whose files have gone meanwhile, so that steady changes cannot starve the others. */
    private static Optional<List<DeleteFile>> stageFolded(
            CommitAttempt attempt, List<Fold> folds, List<DeleteFile> written) {
        LiveDeletes now = LiveDeletes.of(attempt.table());
        Map<String, Fold> valid = folds.stream()
                .filter(fold -> now.of(fold.dataFile()).containsAll(fold.files()))
                .collect(Collectors.toMap(Fold::dataFile, fold -> fold));
        if (valid.isEmpty() && now.dangling().isEmpty()) {
            return Optional.empty();
        }
        RewriteFiles rewrite = marked(attempt.table().newRewrite());
        valid.values().forEach(fold -> fold.files().forEach(rewrite::deleteFile));
        now.dangling().forEach(rewrite::deleteFile);
        List<DeleteFile> used = written.stream()
                .filter(file -> valid.containsKey(file.referencedDataFile()))
                .toList();
        used.forEach(rewrite::addFile);
        rewrite.commit();
        return Optional.of(used);
    }

    private static <T extends SnapshotUpdate<T>> T marked(T update) {
        return update.scanManifestsWith(ThreadPools.SAME_THREAD)
                .writeManifestsWith(ThreadPools.SAME_THREAD, 1)
                .set(REWRITE_MARK, TASK);
    }

    private boolean writeAndCommit(TableMetadata base, List<Fold> folds, Change change) {
        try (PrewrittenFiles files = new PrewrittenFiles(table)) {
            FileIO io = files.io();
            List<DeleteFile> written = write(base, folds, io);
            files.sync();
            Optional<List<DeleteFile>> used = files.commit(attempt ->
                    attempt.base().currentSnapshot() != null && attempt.base().formatVersion() == base.formatVersion()
                            ? change.apply(attempt, written)
                            : Optional.empty());
            if (used.isEmpty()) {
                return false;
            }
            Set<DeleteFile> unused = DeleteFileSet.of(written);
            used.get().forEach(unused::remove);
            unused.forEach(file -> io.deleteFile(file.location()));
            return true;
        }
    }

    /** Holds the positions of as many data files at a time as fit in a small part of the budget. */
    private List<DeleteFile> write(TableMetadata base, List<Fold> folds, FileIO io) {
        Table view = table.view(base);
        DeleteFileWriter writer = new DeleteFileWriter(base, view.locationProvider(), io);
        List<DeleteFile> written = new ArrayList<>();
        Map<DataFile, PositionDeleteIndex> held = new HashMap<>();
        try (Reservation memory = budget.reserve()) {
            for (Fold fold : folds) {
                PositionDeleteIndex positions = PositionDeleteReader.newIndex();
                DeletedRows.of(view, fold.task(), fold.files(), budget, memory).stream()
                        .forEach(positions::delete);
                held.put(fold.task().file(), positions);
                if (memory.bytes() > OfBudget.GATHERED_DELETES.of(budget)) {
                    written.addAll(writer.write(held));
                    held.clear();
                    memory.close();
                }
            }
            written.addAll(writer.write(held));
        }
        return written;
    }
}
