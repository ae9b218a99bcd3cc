package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.ConcurrentChangeException;
import dev.firn.maintenance.SnapshotFiles;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.TaskServices;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.LongPartitionValues;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.deletes.DeleteFileWriter;
import dev.firn.table.scan.Scans;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.Table;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.ContentFileUtil;
import org.apache.iceberg.util.DeleteFileSet;

/**
 * Commits a {@link RewriteResult}: replaces the files that were read by those that were written. In an upsert table,
 * rows that were deleted meanwhile are deleted from the new files too. In any other table such a delete voids the
 * rewrite.
 */
final class RewriteCommit implements AutoCloseable {

    /**
     * What has become of the replaced files.
     *
     * @param tasks those that are still in the table, by location
     * @param oldestOther the lowest sequence number of the data that is to stay
     */
    private record CurrentInputs(Map<String, FileScanTask> tasks, long oldestOther) {}

    private final RewritePlan plan;
    private final RewriteResult result;
    private final TaskContext context;
    private final TaskServices services;
    private final List<FileScanTask> replaced;
    // A commit holds up the batches that fill the budget, so it overdraws the budget instead of waiting for them.
    private final MemoryBudget overdraft;
    private final Reservation memory;
    private final List<LateDeletes> lateDeletes = new ArrayList<>();
    // As of the last attempt: the written files whose rows have all been deleted, and the deleted rows of the others.
    private final Set<DataFile> unused = new HashSet<>();
    private long carriedRows;

    RewriteCommit(RewritePlan plan, RewriteResult result, TaskContext context, TaskServices services) {
        this.plan = plan;
        this.result = result;
        this.context = context;
        this.services = services;
        this.replaced = result.replaced();
        this.overdraft = services.budget().withOverdraft();
        this.memory = overdraft.reserve();
        result.groups().forEach(group -> lateDeletes.add(new LateDeletes(group, overdraft, memory)));
    }

    /**
     * Commits the result in a swap of its own.
     *
     * @param files the result's new files
     * @throws ConcurrentChangeException if the result no longer fits the table
     */
    void commit(PrewrittenFiles files) {
        FileIO io = files.io();
        if (plan.edit() instanceof RowEdit.Expire expire) {
            expire.keepVersions(replaced, context, services);
        }
        readLateDeletes();
        context.commitFiles(files, attempt -> {
            if (!plan.edit().isWantedBy(attempt.base()) || !stageFiles(attempt)) {
                return false;
            }
            if (plan.edit() instanceof RowEdit.Convert convert) {
                convert.stageProgress(attempt, result);
            }
            return true;
        });
        services.meters().carried(context.name(), carriedRows);
        unused.forEach(file -> io.deleteFile(file.location()));
    }

    /** Reads the deletes that have come so far, so that the commit has few left to read while ingestion waits. */
    private void readLateDeletes() {
        if (plan.base().upserts()) {
            Table table = context.table().view(context.table().refresh());
            CurrentInputs inputs = currentInputs(table);
            RewriteMemory.waiting(overdraft, context).retrying(() -> {}, () -> catchUp(table, inputs));
        }
    }

    /**
     * Stages the replacement of the files. It returns false or throws {@link ConcurrentChangeException} if they are
     * gone, if deletes apply to them that cannot be carried over, or if {@link RewriteBase#allowsCommitTo} forbids it.
     */
    boolean stageFiles(CommitAttempt attempt) {
        Snapshot current = attempt.base().currentSnapshot();
        if (current == null || !plan.base().allowsCommitTo(attempt.base())) {
            return false;
        }
        boolean carries = plan.base().upserts();
        long rowsLeftOut = result.rowsLeftOut();
        Table table = attempt.table();
        LongPartitionValues.requireRoomToRemove(table);
        Collection<FileScanTask> removed = replaced;
        if (carries || rowsLeftOut > 0 || !plan.base().hasSameDeletesAs(table)) {
            CurrentInputs inputs = currentInputs(table);
            if (inputs.tasks().isEmpty()
                    || wouldDropEqualityDeletes(inputs)
                    || !(carries ? catchUp(table, inputs) : haveSameDeletes(inputs))) {
                return false;
            }
            removed = inputs.tasks().values();
        }

        List<DeleteFile> carried = writeLateDeletes(attempt);
        List<DataFile> added =
                result.written().stream().filter(file -> !unused.contains(file)).toList();
        List<DeleteFile> obsolete = removed.stream()
                .flatMap(file -> file.deletes().stream())
                .filter(ContentFileUtil::isFileScoped)
                .toList();
        // Iceberg's rewrite operation promises readers the same rows, and has two more rules: it may add delete files
        // only if it removes some, and it may add no more rows than it removes, counting deleted ones. The second is
        // broken when an input has left the table meanwhile, as the new files still hold its rows. Such commits are row
        // deltas.
        boolean isRewrite = rowsLeftOut == 0
                && (carried.isEmpty() || !obsolete.isEmpty())
                && added.stream().mapToLong(DataFile::recordCount).sum()
                        <= removed.stream()
                                .mapToLong(file -> file.file().recordCount())
                                .sum();
        try {
            if (isRewrite) {
                RewriteFiles rewrite = marked(table.newRewrite())
                        .validateFromSnapshot(current.snapshotId())
                        .dataSequenceNumber(dataSequence());
                removed.forEach(file -> rewrite.deleteFile(file.file()));
                obsolete.forEach(rewrite::deleteFile);
                added.forEach(rewrite::addFile);
                carried.forEach(rewrite::addFile);
                rewrite.commit();
            } else if (removed.stream().flatMap(file -> file.deletes().stream()).noneMatch(this::appliesToNewFiles)) {
                RowDelta delta = marked(table.newRowDelta())
                        .validateFromSnapshot(current.snapshotId())
                        .validateDeletedFiles();
                removed.forEach(file -> delta.removeRows(file.file()));
                obsolete.forEach(delta::removeDeletes);
                added.forEach(delta::addRows);
                carried.forEach(delta::addDeletes);
                delta.commit();
            } else {
                throw new ConcurrentChangeException(context.name());
            }
            return true;
        } catch (ValidationException filesAreGone) {
            throw new ConcurrentChangeException(context.name());
        }
    }

    @Override
    public void close() {
        memory.close();
    }

    private <T extends SnapshotUpdate<T>> T marked(T update) {
        return update.scanManifestsWith(ThreadPools.SAME_THREAD)
                .writeManifestsWith(ThreadPools.SAME_THREAD, 1)
                .set(SnapshotFiles.REWRITE_MARK, plan.task());
    }

    /** A written file that has no live row left gets no deletes, and is not used. */
    private List<DeleteFile> writeLateDeletes(CommitAttempt attempt) {
        Map<DataFile, PositionDeleteIndex> positions = new HashMap<>();
        lateDeletes.forEach(deletes -> positions.putAll(deletes.positions(attempt.io())));
        unused.clear();
        positions.forEach((file, deleted) -> {
            if (deleted.cardinality() == file.recordCount()) {
                unused.add(file);
            }
        });
        positions.keySet().removeAll(unused);
        carriedRows = positions.values().stream()
                .mapToLong(PositionDeleteIndex::cardinality)
                .sum();
        return new DeleteFileWriter(attempt.base(), attempt.table().locationProvider(), attempt.io()).write(positions);
    }

    /**
     * Looks the replaced files up in the table as it is now. Iceberg's own validation would search the history for new
     * deletes instead, but those snapshots may have expired, and it would miss a rollback.
     */
    private CurrentInputs currentInputs(Table table) {
        Set<String> locations =
                replaced.stream().map(file -> file.file().location()).collect(Collectors.toSet());
        Map<String, FileScanTask> tasks = new HashMap<>();
        AtomicLong oldestOther =
                new AtomicLong(TaskContext.operations(table).current().lastSequenceNumber());
        Scans.forEachTask(table.newScan(), file -> {
            if (locations.contains(file.file().location())) {
                tasks.put(file.file().location(), file);
            } else {
                oldestOther.accumulateAndGet(file.file().dataSequenceNumber(), Math::min);
            }
        });
        return new CurrentInputs(tasks, oldestOther.get());
    }

    private boolean catchUp(Table table, CurrentInputs inputs) {
        Map<String, List<DeleteFile>> deletes = new HashMap<>();
        inputs.tasks().forEach((location, file) -> deletes.put(location, deletesToApply(file)));
        return lateDeletes.stream().allMatch(late -> late.catchUp(table, deletes));
    }

    private boolean haveSameDeletes(CurrentInputs inputs) {
        return replaced.stream().allMatch(planned -> {
            FileScanTask now = inputs.tasks().get(planned.file().location());
            return now != null && DeleteFileSet.of(deletesToApply(now)).equals(DeleteFileSet.of(planned.deletes()));
        });
    }

    /**
     * An Iceberg commit drops the delete files that are older than all data, but does not count the files that it adds
     * itself as data. It could thus drop an equality delete that the new files need.
     */
    private boolean wouldDropEqualityDeletes(CurrentInputs inputs) {
        return inputs.tasks().values().stream()
                .flatMap(file -> file.deletes().stream())
                .anyMatch(deletes -> appliesToNewFiles(deletes) && deletes.dataSequenceNumber() < inputs.oldestOther());
    }

    private List<DeleteFile> deletesToApply(FileScanTask file) {
        return file.deletes().stream()
                .filter(deletes -> !appliesToNewFiles(deletes))
                .toList();
    }

    private boolean appliesToNewFiles(DeleteFile deletes) {
        return deletes.content() == FileContent.EQUALITY_DELETES
                && deletes.dataSequenceNumber() > plan.base().sequenceNumber();
    }

    /**
     * The sequence number of the new files' data. It is old enough for equality deletes that came meanwhile to apply to
     * them. In an upsert table it is that of the newest input, as old rows are rewritten again and again there and must
     * not be taken for the table's newest.
     */
    private long dataSequence() {
        return plan.base().upserts()
                ? replaced.stream()
                        .mapToLong(file -> file.file().dataSequenceNumber())
                        .max()
                        .orElseThrow()
                : plan.base().sequenceNumber();
    }
}
