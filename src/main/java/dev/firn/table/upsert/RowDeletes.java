package dev.firn.table.upsert;

import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.LongPartitionValues;
import dev.firn.table.deletes.DeleteFileWriter;
import dev.firn.table.scan.PositionDeleteReader;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.RowDelta;
import org.apache.iceberg.deletes.PositionDeleteIndex;

/**
 * The rows that an attempt's base has deleted, and those that the attempt deletes. Its bitmaps are outside the memory budget:
 * with at most a bit for each row of the index, they are bounded by that.
 */
final class RowDeletes {

    // Iceberg copies an entry, and makes a path of its partition, for each file that a commit removes or adds.
    private static final int ENTRY_COPIES = 4;

    private final CommitAttempt attempt;
    private final MemoryBudget budget;
    private final PositionDeleteReader reader;

    private final Map<LiveFile, PositionDeleteIndex> before = new HashMap<>();
    private final Map<LiveFile, PositionDeleteIndex> added = new LinkedHashMap<>();
    private final List<LiveFile> removed = new ArrayList<>();

    RowDeletes(CommitAttempt attempt, MemoryBudget budget) {
        this.attempt = attempt;
        this.budget = budget;
        this.reader = new PositionDeleteReader(attempt.table(), budget);
    }

    /** Whether the base has deleted this row. */
    boolean isDeleted(LiveFile file, int position) {
        return deletedBefore(file).isDeleted(position);
    }

    /** Deletes a row that is live in the base. */
    void delete(LiveFile file, int position) {
        added.computeIfAbsent(file, first -> PositionDeleteReader.newIndex()).delete(position);
    }

    void deleteFiles(Collection<LiveFile> files) {
        removed.addAll(files);
    }

    /** Stages a snapshot with these deletes and new files. A file that has no live row left is removed whole. */
    void stage(List<DataFile> written) {
        added.forEach((file, positions) -> {
            if (deletedBefore(file).cardinality() + positions.cardinality() == file.recordCount()) {
                removed.add(file);
            }
        });
        removed.forEach(added::remove);
        if (added.isEmpty() && removed.isEmpty()) {
            attempt.append(written);
            return;
        }
        try (Reservation entries = budget.reserve()) {
            entries.grow(ENTRY_COPIES
                    * Stream.concat(removed.stream(), added.keySet().stream())
                            .mapToLong(LiveFile::partitionBytes)
                            .sum());
            stageDelta(written);
        }
    }

    private void stageDelta(List<DataFile> written) {
        LongPartitionValues.requireRoomToRemove(attempt.table());
        // No conflict check is needed, as the swap fails if the table has changed. Iceberg's checks would search
        // history that may have expired.
        RowDelta delta = attempt.table()
                .newRowDelta()
                .validateFromSnapshot(attempt.base().currentSnapshot().snapshotId());
        written.forEach(delta::addRows);
        for (LiveFile file : removed) {
            delta.removeRows(file.file());
            file.deletes().forEach(delta::removeDeletes);
        }
        addDeleteFiles(delta);
        attempt.stage(delta);
    }

    /** A data file has at most one vector, so that is replaced. Position delete files add up. */
    private void addDeleteFiles(RowDelta delta) {
        boolean vectors = DeleteFileWriter.usesVectors(attempt.base().formatVersion());
        Map<DataFile, PositionDeleteIndex> toWrite = new LinkedHashMap<>();
        Map<String, LiveFile> byLocation = new HashMap<>();
        added.forEach((file, positions) -> {
            file.forgetPositions();
            deletedBefore(file).merge(positions);
            toWrite.put(file.file(), vectors ? deletedBefore(file) : positions);
            byLocation.put(file.location(), file);
        });
        DeleteFileWriter writer =
                new DeleteFileWriter(attempt.base(), attempt.table().locationProvider(), attempt.io());
        for (DeleteFile deleteFile : writer.write(toWrite)) {
            LiveFile file = Objects.requireNonNull(byLocation.get(deleteFile.referencedDataFile()));
            List<DeleteFile> applying = new ArrayList<>(List.of(deleteFile));
            file.deletes().forEach(vectors ? delta::removeDeletes : applying::add);
            delta.addDeletes(deleteFile);
            file.rememberPositions(applying, deletedBefore(file));
        }
    }

    private PositionDeleteIndex deletedBefore(LiveFile file) {
        return before.computeIfAbsent(file, first -> file.deletedPositions(reader));
    }
}
