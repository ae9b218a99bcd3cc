package dev.firn.maintenance;

import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.storage.io.UncommittedFiles;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.LongPartitionValues;
import dev.firn.table.commit.StateProperties;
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
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.RewriteFiles;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotUpdate;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.exceptions.ValidationException;
import org.apache.iceberg.util.ContentFileUtil;
import org.apache.iceberg.util.DeleteFileSet;

/**
 * Data files, and those that have the same live rows and are to take their place in one commit. In an upsert table the
 * deletes that come meanwhile are carried over to the new files. In any other they make it give way.
 */
final class FileReplacement implements AutoCloseable {
    private static final String ERASURES = "erasures";

    /**
     * What has become of the replaced files.
     *
     * @param tasks those that are still in the table, by location
     * @param oldestOther the lowest sequence number of the data that is to stay
     */
    private record Standing(Map<String, FileScanTask> tasks, long oldestOther) {}

    private final TaskContext context;
    private final TaskType task;
    private final boolean carries;
    // The commit holds up the batches that fill the budget, so it cannot wait for them.
    private final MemoryBudget overdraft;
    private final Reservation memory;
    private final UncommittedFiles spilled;
    private final List<FileScanTask> replaced = new ArrayList<>();
    private final List<DataFile> written = new ArrayList<>();
    private final List<LateDeletes> lateDeletes = new ArrayList<>();
    private final Set<DataFile> unused = new HashSet<>();
    private long carriedRows;
    private long rowsLeftOut;

    /** The files are those of the context's metadata. */
    FileReplacement(TaskContext context, TaskType task, MemoryBudget budget) {
        this.context = context;
        this.task = task;
        this.carries = MaintenancePolicy.hasUpserts(context.metadata());
        this.overdraft = budget.withOverdraft();
        this.memory = overdraft.reserve();
        this.spilled = context.table().newFiles();
    }

    /** Stages that no rewrite which has begun may be committed, as its files may hold what is about to be erased. */
    static void voidEarlierRewrites(CommitAttempt attempt) {
        attempt.setState(ERASURES, StateProperties.number(attempt.base(), ERASURES) + 1);
    }

    /** Rewrites the groups, or only the first files if it is another table's turn by then. */
    void rewrite(List<List<FileScanTask>> groups, DataFileRewriter rewriter) {
        for (List<FileScanTask> group : groups) {
            if (replaced.isEmpty() || !context.throttle().shouldYield()) {
                DataFileRewriter.Rewrite rewrite = rewriter.merge(group, spilled.io());
                rewrite.inputs().forEach(input -> replaced.add(input.task()));
                written.addAll(rewrite.written());
                rowsLeftOut += rewrite.rowsLeftOut();
                lateDeletes.add(new LateDeletes(rewrite, overdraft, memory));
            }
        }
    }

    /** Reads the deletes that have come so far, so that the commit has few left to read while ingestion waits. */
    void catchUp() {
        if (carries) {
            Table table = context.table().view(context.table().refresh());
            Standing standing = standing(table);
            RewriteMemory.waiting(overdraft, context).retrying(() -> {}, () -> catchUp(table, standing));
        }
    }

    List<FileScanTask> replaced() {
        return replaced;
    }

    long rowsLeftOut() {
        return rowsLeftOut;
    }

    List<DataFile> written() {
        return written;
    }

    /**
     * Returns false or throws {@link ConcurrentChangeException} if the files are gone, deletes apply to them that cannot be
     * carried over, the table has got a column back that the new files lack, or an erasure has begun.
     */
    boolean stage(CommitAttempt attempt) {
        Snapshot current = attempt.base().currentSnapshot();
        if (current == null
                || lacksColumnOf(attempt.base())
                || StateProperties.number(attempt.base(), ERASURES)
                        != StateProperties.number(context.metadata(), ERASURES)) {
            return false;
        }
        Table table = attempt.table();
        LongPartitionValues.requireRoomToRemove(table);
        Collection<FileScanTask> removed = replaced;
        if (carries || rowsLeftOut > 0 || !deleteManifests(context.view()).equals(deleteManifests(table))) {
            Standing standing = standing(table);
            if (standing.tasks().isEmpty()
                    || wouldDropEqualityDeletes(standing)
                    || !(carries ? catchUp(table, standing) : haveSameDeletes(standing))) {
                return false;
            }
            removed = standing.tasks().values();
        }

        List<DeleteFile> carried = writeLateDeletes(attempt);
        List<DataFile> added =
                written.stream().filter(file -> !unused.contains(file)).toList();
        List<DeleteFile> obsolete = removed.stream()
                .flatMap(file -> file.deletes().stream())
                .filter(ContentFileUtil::isFileScoped)
                .toList();
        // A rewrite promises the same rows. Iceberg lets it add delete files only if it removes some, and no more rows
        // than it removes, dead or not: the new files also hold those of inputs that have gone meanwhile.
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

    /** Deletes the written files that the commit has left out, and counts what it has carried over. */
    void committed(MaintenanceMeters meters) {
        meters.carried(context.name(), carriedRows);
        unused.forEach(file -> spilled.io().deleteFile(file.location()));
    }

    @Override
    public void close() {
        memory.close();
        spilled.discard();
    }

    private <T extends SnapshotUpdate<T>> T marked(T update) {
        return update.scanManifestsWith(ThreadPools.SAME_THREAD)
                .writeManifestsWith(ThreadPools.SAME_THREAD, 1)
                .set(SnapshotFiles.REWRITE_MARK, task.label());
    }

    /** A written file that has no live row left gets no deletes, and is not used. */
    private List<DeleteFile> writeLateDeletes(CommitAttempt attempt) {
        Map<DataFile, PositionDeleteIndex> positions = new HashMap<>();
        lateDeletes.forEach(deletes -> positions.putAll(deletes.positions()));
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

    /** Iceberg would search the history for new deletes, which may have expired by now, and would miss a rollback. */
    private Standing standing(Table table) {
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
        return new Standing(tasks, oldestOther.get());
    }

    private boolean catchUp(Table table, Standing standing) {
        Map<String, List<DeleteFile>> deletes = new HashMap<>();
        standing.tasks().forEach((location, file) -> deletes.put(location, deletesToApply(file)));
        return lateDeletes.stream().allMatch(late -> late.catchUp(table, deletes));
    }

    private boolean haveSameDeletes(Standing standing) {
        return replaced.stream().allMatch(planned -> {
            FileScanTask now = standing.tasks().get(planned.file().location());
            return now != null && DeleteFileSet.of(deletesToApply(now)).equals(DeleteFileSet.of(planned.deletes()));
        });
    }

    /** Iceberg's commit drops the deletes that are older than all data, and overlooks the files that it adds itself. */
    private boolean wouldDropEqualityDeletes(Standing standing) {
        return standing.tasks().values().stream()
                .flatMap(file -> file.deletes().stream())
                .anyMatch(
                        deletes -> appliesToNewFiles(deletes) && deletes.dataSequenceNumber() < standing.oldestOther());
    }

    private List<DeleteFile> deletesToApply(FileScanTask file) {
        return file.deletes().stream()
                .filter(deletes -> !appliesToNewFiles(deletes))
                .toList();
    }

    private boolean appliesToNewFiles(DeleteFile deletes) {
        return deletes.content() == FileContent.EQUALITY_DELETES && deletes.dataSequenceNumber() > startSequence();
    }

    /** A rollback restores the field id that a converted column had, and the rewrite has not read that. */
    private boolean lacksColumnOf(TableMetadata now) {
        TableMetadata planned = context.metadata();
        return now.schema().idToName().keySet().stream()
                .anyMatch(id -> id <= planned.lastColumnId() && planned.schema().findField(id) == null);
    }

    /**
     * So old that equality deletes which came in the meantime apply to the new files too. An upsert table's old rows are
     * rewritten again and again, and must not pass for its newest.
     */
    private long dataSequence() {
        return carries
                ? replaced.stream()
                        .mapToLong(file -> file.file().dataSequenceNumber())
                        .max()
                        .orElseThrow()
                : startSequence();
    }

    private long startSequence() {
        return context.metadata().currentSnapshot().sequenceNumber();
    }

    private static Set<String> deleteManifests(Table table) {
        return SnapshotFiles.currentManifests(table).stream()
                .filter(manifest -> manifest.content() == ManifestContent.DELETES)
                .map(ManifestFile::path)
                .collect(Collectors.toSet());
    }
}
