package dev.firn.table.upsert;

import dev.firn.model.schema.IncompatibleDeclarationException;
import dev.firn.model.schema.OnDuplicates;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.UpsertKey;
import dev.firn.model.vector.FieldAccessor;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.scan.DataFileReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableScan;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.TypeUtil;

/** What a commit must do when it changes a table's key, its version column or its write mode. */
public final class KeyDeclaration implements AutoCloseable {

    /** Ends an attempt that would take too long, so that the index can catch up before the next. */
    private static final class IndexBehindException extends RuntimeException {

        IndexBehindException() {
            super(null, null, false, false);
        }
    }

    private final OpenTable table;
    private final UpsertCommit index;
    private final MemoryBudget budget;

    public KeyDeclaration(UpsertService service, OpenTable table) {
        this.table = table;
        this.index = service.newCommit(table);
        this.budget = service.budget;
    }

    /** Commits a declaration, which calls {@link #stage} in each attempt. */
    public void commit(Consumer<CommitAttempt> declaration) {
        while (true) {
            try {
                table.commit(attempt -> {
                    declaration.accept(attempt);
                    return true;
                });
                return;
            } catch (IndexBehindException e) {
                index.catchUp();
            }
        }
    }

    /**
     * Completes a declaration that the attempt has staged.
     *
     * @throws IncompatibleDeclarationException if a row lacks a column of the new key, or shares its key with another
     */
    public void stage(CommitAttempt attempt, OnDuplicates onDuplicates) {
        TableMetadata before = attempt.base();
        TableMetadata after = attempt.staged();
        Optional<UpsertKey> key = UpsertKey.of(after.schema(), after.properties());
        boolean isNewKey = !UpsertKey.isUpsertMode(before.properties())
                || !before.schema().identifierFieldIds().equals(after.schema().identifierFieldIds());
        for (int id : after.schema().identifierFieldIds()) {
            if (!before.schema().identifierFieldIds().contains(id) && hasNull(attempt, id, budget)) {
                throw new IncompatibleDeclarationException(
                        "Cannot make %s a part of the key, as some rows have no value for it: delete those rows or give them one"
                                .formatted(after.schema().findColumnName(id)));
            }
        }
        if (key.isPresent()
                && after.currentSnapshot() != null
                && (isNewKey || onDuplicates == OnDuplicates.KEEP_NEWEST)) {
            removeDuplicates(attempt, key.get(), onDuplicates);
        }
        if (!keySettings(before).equals(keySettings(after))) {
            // A REST catalog checks only the branch's head. Unless that moves, it would still accept a commit that was
            // staged for the old key.
            attempt.append(List.of());
            KeyHistory.keepKeyOfBase(attempt);
            if (key.isPresent()) {
                ChangeHistory.of(before)
                        .withUnwatched(before.lastSequenceNumber())
                        .stage(attempt);
            }
        }
    }

    @Override
    public void close() {
        index.close();
    }

    private void removeDuplicates(CommitAttempt attempt, UpsertKey key, OnDuplicates onDuplicates) {
        TableIndex covered = index.cover(attempt, key).orElseThrow(IndexBehindException::new);
        RowDeletes deletes = new RowDeletes(attempt, budget);
        LongAdder older = new LongAdder();
        DuplicateRows.forEachOlder(covered.keys, deletes, row -> {
            older.increment();
            deletes.delete(row.file(), row.position());
        });
        if (older.sum() == 0) {
            return;
        }
        if (onDuplicates == OnDuplicates.REFUSE) {
            throw new IncompatibleDeclarationException(
                    ("Cannot declare this key, as %d of the rows share theirs with a newer row: add a column that tells them apart,"
                                    + " or declare \"onDuplicates\": \"keep-newest\" with it to delete those rows")
                            .formatted(older.sum()));
        }
        if (attempt.base().formatVersion() != attempt.staged().formatVersion()) {
            throw new IncompatibleDeclarationException(
                    "Cannot delete duplicates while the format version changes: declare format-version first, by itself");
        }
        deletes.stage(List.of());
    }

    private static List<Object> keySettings(TableMetadata table) {
        return List.of(
                table.schema().identifierFieldIds(),
                UpsertKey.isUpsertMode(table.properties()),
                table.property(FirnTableProperties.VERSION_COLUMN, ""));
    }

    /** Reads only the files whose statistics do not rule a null out. */
    private static boolean hasNull(CommitAttempt attempt, int fieldId, MemoryBudget budget) {
        Table base = attempt.baseTable();
        Schema schema = TypeUtil.select(base.schema(), Set.of(fieldId));
        FieldAccessor field = FieldAccessor.of(schema, fieldId);
        if (field == null) {
            return base.currentSnapshot() != null && anyFile(base.newScan(), task -> true);
        }
        DataFileReader reader = new DataFileReader(base, schema, budget);
        return anyFile(base.newScan().filter(Expressions.isNull(schema.findColumnName(fieldId))), task -> {
            try (DataFileReader.LiveRows rows = reader.open(task)) {
                while (true) {
                    try (ReservedBatch batch = rows.next(OfBudget.UPSERT_STEP.of(budget))) {
                        if (batch == null
                                || IntStream.range(0, batch.rows())
                                        .anyMatch(row ->
                                                field.locate(batch.batch().root(), row) < 0)) {
                            return batch != null;
                        }
                    }
                }
            }
        });
    }

    private static boolean anyFile(TableScan scan, Predicate<FileScanTask> test) {
        try (CloseableIterable<FileScanTask> tasks =
                scan.planWith(ThreadPools.SAME_THREAD).planFiles()) {
            for (FileScanTask task : tasks) {
                if (test.test(task)) {
                    return true;
                }
            }
            return false;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
