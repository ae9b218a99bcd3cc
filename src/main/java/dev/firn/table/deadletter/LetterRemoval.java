package dev.firn.table.deadletter;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import dev.firn.table.scan.DataFileReader;
import dev.firn.table.scan.PositionDeleteReader;
import dev.firn.table.scan.Scans;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.Table;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.util.ContentFileUtil;
import org.apache.iceberg.util.DataFileSet;
import org.apache.iceberg.util.DeleteFileSet;

/**
 * Stages the removal of some rows of a dead-letter table. A file that also has rows which stay is written again with only
 * those. If a removed row holds a context that other rows refer to, the last of those rows, its heir, takes the context over.
 * An instance may be used once.
 */
final class LetterRemoval {

    private static final int BYTES_PER_HEIR = 100;

    /**
     * What a removal has taken.
     *
     * @param waiting how many of the letters were waiting for a replay
     * @param payloadFiles the names of the files with the oversized payloads of those letters
     * @param voidPayloadFiles the same for the void letters. A waiting letter may share such a file
     */
    record Removed(long waiting, Set<String> payloadFiles, Set<String> voidPayloadFiles) {
        static final Removed NOTHING = new Removed(0, Set.of(), Set.of());
    }

    private final Table table;
    private final VoidLetters voidLetters;
    private final MemoryBudget budget;
    private final PositionDeleteIndex ids = PositionDeleteReader.newIndex();
    private final Map<String, FileScanTask> replaced = new HashMap<>();
    private final Set<String> copied = new HashSet<>();
    // The id of each heir, by the id of the removed row whose context it takes over.
    private final Map<Long, Long> heirs = new HashMap<>();
    private final Set<String> payloadFiles = new HashSet<>();
    private final Set<String> voidPayloadFiles = new HashSet<>();
    private long firstId = Long.MAX_VALUE;
    private long lastId;
    private long waiting;

    LetterRemoval(Table table, VoidLetters voidLetters, MemoryBudget budget) {
        this.voidLetters = voidLetters;
        this.table = table;
        this.budget = budget;
    }

    /**
     * Stages the removal. The letters up to {@code replayedThrough} do not count as waiting, and their payload files are not
     * reported: a letter that was still bad in its replay is listed anew with the same file.
     */
    Removed stage(LetterChoice choice, long replayedThrough) {
        Scans.forEachTask(table.newScan().filter(choice.filter()), task -> choose(task, choice, replayedThrough));
        if (replaced.isEmpty()) {
            return Removed.NOTHING;
        }
        OverwriteFiles overwrite = table.newOverwrite().scanManifestsWith(ThreadPools.SAME_THREAD);
        try (Reservation memory = budget.reserve()) {
            Expression heldByRemoved = Expressions.and(
                    Expressions.greaterThanOrEqual(DeadLetterSchema.CONTEXT_ID, firstId),
                    Expressions.lessThanOrEqual(DeadLetterSchema.CONTEXT_ID, lastId));
            Scans.forEachTask(table.newScan().filter(heldByRemoved), task -> findHeirs(task, memory));
            copied.forEach(location ->
                    copy(Objects.requireNonNull(replaced.get(location))).forEach(overwrite::addFile));
        }
        overwrite.deleteFiles(
                DataFileSet.of(
                        replaced.values().stream().map(FileScanTask::file).toList()),
                DeleteFileSet.of(replaced.values().stream()
                        .flatMap(task -> task.deletes().stream())
                        .filter(ContentFileUtil::isFileScoped)
                        .toList()));
        overwrite.commit();
        return new Removed(waiting, payloadFiles, voidPayloadFiles);
    }

    private void choose(FileScanTask task, LetterChoice choice, long replayedThrough) {
        AtomicBoolean someStay = new AtomicBoolean();
        DeliveredLetters.forEachRow(
                table,
                task,
                table.schema()
                        .select(
                                DeadLetterSchema.ID,
                                DeadLetterSchema.RECEIVED_AT,
                                DeadLetterSchema.REASON,
                                DeadLetterSchema.COMMIT,
                                DeadLetterSchema.PAYLOAD_FILE),
                budget,
                (batch, row) -> {
                    long id = DeadLetterSchema.id(batch, row);
                    if (!choice.test().test(batch, row)) {
                        someStay.set(true);
                        return;
                    }
                    ids.delete(id);
                    firstId = Math.min(firstId, id);
                    lastId = Math.max(lastId, id);
                    replaced.putIfAbsent(task.file().location(), task);
                    Optional<String> file = Optional.ofNullable(DeadLetterSchema.payloadFile(batch, row));
                    if (voidLetters.contains(DeadLetterSchema.commit(batch, row))) {
                        file.ifPresent(voidPayloadFiles::add);
                    } else if (id > replayedThrough) {
                        waiting++;
                        file.ifPresent(payloadFiles::add);
                    }
                });
        if (someStay.get() && replaced.containsKey(task.file().location())) {
            copied.add(task.file().location());
        }
    }

    private void findHeirs(FileScanTask task, Reservation memory) {
        DeliveredLetters.forEachRow(
                table,
                task,
                table.schema().select(DeadLetterSchema.ID, DeadLetterSchema.CONTEXT_ID),
                budget,
                (batch, row) -> {
                    long id = DeadLetterSchema.id(batch, row);
                    long holder = DeadLetterSchema.contextId(batch, row);
                    if (holder != 0 && ids.isDeleted(holder) && !ids.isDeleted(id)) {
                        memory.grow(heirs.containsKey(holder) ? 0 : BYTES_PER_HEIR);
                        heirs.merge(holder, id, Math::max);
                        replaced.putIfAbsent(task.file().location(), task);
                        copied.add(task.file().location());
                    }
                });
    }

    private List<DataFile> copy(FileScanTask task) {
        PartitionedBatchWriter writer =
                new PartitionedBatchWriter(table.spec(), table.properties(), table.locationProvider(), table.io());
        List<DataFile> copies = new ArrayList<>();
        try (DataFileReader.LiveRows rows = new DataFileReader(table, table.schema(), budget).open(task)) {
            rows.seek(firstThatStays(task));
            while (rows.position() < task.file().recordCount()) {
                try (ReservedBatch kept = ReservedBatch.empty(table.schema(), budget)) {
                    DeliveredLetters.forEachBatch(rows, batch -> {
                        IntStream.range(0, batch.rows()).forEach(row -> copy(batch, row, kept.batch()));
                        return kept.bytes()
                                < Math.min(DeadLetterFileWriter.FILE_BYTES, OfBudget.DEAD_LETTER_PAGE.of(budget));
                    });
                    copies.addAll(writer.write(List.of(kept.batch())));
                }
            }
        }
        return copies;
    }

    /** A position before which all rows are removed, so that their payloads need not be read. */
    private long firstThatStays(FileScanTask task) {
        return DeliveredLetters.firstPosition(table, task, 0, id -> !ids.isDeleted(id), budget);
    }

    private void copy(ColumnBatch batch, int row, ColumnBatch kept) {
        long id = DeadLetterSchema.id(batch, row);
        if (ids.isDeleted(id)) {
            return;
        }
        long holder = DeadLetterSchema.contextId(batch, row);
        Long heir = heirs.get(holder);
        if (heir == null) {
            kept.addRows(batch, row, row + 1);
            return;
        }
        DeadLetter.Numbered numbered = DeadLetterSchema.read(batch, row);
        DeadLetter letter = numbered.letter();
        if (heir == id) {
            String context = new DeliveredLetters(table, Expressions.equal(DeadLetterSchema.ID, holder))
                    .contextOf(holder, budget);
            letter = letter.withContext(letter.raw().format(), Objects.requireNonNull(context));
        }
        DeadLetterSchema.add(kept, numbered.with(letter), heir);
    }
}
