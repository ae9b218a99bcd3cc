package dev.firn.table.upsert;

import dev.firn.model.table.UpsertKey;
import dev.firn.model.vector.FieldAccessor;
import dev.firn.model.vector.LongVector;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.model.vector.StructVector;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.scan.DataFileReader;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.LongPredicate;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.TypeUtil;

/**
 * Stores the versions of an upsert table's rows before retention removes them, so that a late, older change does not bring
 * them back. That takes commits of its own. A stored version does no harm while its row is still there, as the row's counts.
 */
public final class ExpiringKeys {
    private static final int WIDTH = 3;
    private static final int VERSION = 2;

    private final OpenTable table;
    private final UpsertService service;

    public ExpiringKeys(UpsertService service, OpenTable table) {
        this.service = service;
        this.table = table;
    }

    /**
     * Returns once the table has what it must know of the rows that are about to be removed from these files. It does
     * nothing for a table without a key.
     *
     * @param metadata the state of the table that has these files
     * @param fieldId the date or timestamp column by which rows expire
     * @param isExpired tests a value of that column, in the column's unit
     * @param pause is called before each read
     */
    public void keep(
            TableMetadata metadata, List<FileScanTask> files, int fieldId, LongPredicate isExpired, Runnable pause) {
        UpsertKey key = UpsertKey.of(metadata.schema(), metadata.properties()).orElse(null);
        if (key == null) {
            return;
        }
        if (key.versionId() == null) {
            commit(attempt -> {});
            return;
        }
        Set<Integer> ids = new HashSet<>(key.keyAndVersionIds());
        ids.add(fieldId);
        Schema schema = TypeUtil.select(metadata.schema(), ids);
        DataFileReader reader = new DataFileReader(table.view(metadata), schema, service.budget);
        FieldAccessor column = Objects.requireNonNull(FieldAccessor.of(schema, fieldId));
        try (Collected collected = new Collected(new KeyHasher(schema, key))) {
            for (FileScanTask file : files) {
                try (DataFileReader.LiveRows rows = reader.open(file)) {
                    do {
                        pause.run();
                    } while (collected.addNext(rows, column, isExpired));
                }
            }
            collected.store();
        }
    }

    /** After this, a replay no longer takes a key that has no row for one that never had any. */
    private void commit(Consumer<CommitAttempt> alsoStage) {
        table.commit(attempt -> {
            alsoStage.accept(attempt);
            ChangeHistory.of(attempt.base())
                    .withDelete(attempt.base().nextSequenceNumber())
                    .stage(attempt);
            return true;
        });
    }

    /** The keys and versions that are read but not yet stored, sorted in scratch pages. */
    private final class Collected implements AutoCloseable {
        private final KeyHasher hasher;
        private final List<KeyRun> runs = new ArrayList<>();
        private long entries;

        Collected(KeyHasher hasher) {
            this.hasher = hasher;
        }

        /** Adds the expired ones of a file's next rows, or returns false at its end. */
        boolean addNext(DataFileReader.LiveRows rows, FieldAccessor column, LongPredicate isExpired) {
            try (ReservedBatch batch = rows.next(OfBudget.UPSERT_STEP.of(service.budget))) {
                if (batch == null) {
                    return false;
                }
                batch.memory().grow((long) (Digests.BYTES + Long.BYTES) * batch.rows());
                StructVector root = batch.batch().root();
                Digests digests = new Digests(batch.rows());
                long[] versions = new long[batch.rows()];
                for (int row = 0; row < batch.rows(); row++) {
                    int index = column.locate(root, row);
                    if (index >= 0
                            && isExpired.test(((LongVector) column.vector()).values()[index])
                            && hasher.hash(root, row)) {
                        versions[digests.add(hasher.high(), hasher.low())] = hasher.version(root, row);
                    }
                }
                add(digests, versions);
            }
            if (entries >= KeyLog.MAX_MERGED_ENTRIES) {
                store();
            }
            return true;
        }

        private void add(Digests digests, long[] versions) {
            KeyRun run = new KeyRun(service.scratch, WIDTH);
            runs.add(run);
            for (int index : digests.order()) {
                run.add(digests.high(index));
                run.add(digests.low(index));
                run.add(versions[index]);
            }
            entries += digests.size();
            while (runs.size() > 1
                    && runs.get(runs.size() - 2).size()
                            <= 2 * runs.get(runs.size() - 1).size()) {
                mergeLastRuns();
            }
        }

        private void mergeLastRuns() {
            KeyRun newer = runs.remove(runs.size() - 1);
            KeyRun older = runs.remove(runs.size() - 1);
            runs.add(KeyRun.merge(older, entry -> true, newer, entry -> true));
        }

        void store() {
            while (runs.size() > 1) {
                mergeLastRuns();
            }
            if (entries > 0) {
                try (KeyLog log = new KeyLog(KeyVersions.EXPIRED_STATE, service.scratch)) {
                    commit(attempt -> log.stage(
                            attempt,
                            ChangeHistory.of(attempt.base()),
                            file -> addHighest(runs.get(0), file),
                            service.ticker.millis(),
                            service.keepVersionsSinceMillis()));
                }
            }
            close();
        }

        /** Another engine may have appended several rows for a key. A log's last entry counts, so none may be lower than one before. */
        private void addHighest(KeyRun run, KeyLog.Sink file) {
            Map<Long, Long> highestByLow = new HashMap<>();
            for (long entry = 0; entry < run.size(); entry++) {
                long high = run.get(entry, KeyRun.HIGH);
                if (entry > 0 && Digests.prefix(high) != Digests.prefix(run.get(entry - 1, KeyRun.HIGH))) {
                    highestByLow.clear();
                }
                long low = run.get(entry, KeyRun.LOW);
                file.add(high, low, highestByLow.merge(low, run.get(entry, VERSION), Math::max));
            }
        }

        @Override
        public void close() {
            runs.forEach(KeyRun::close);
            runs.clear();
            entries = 0;
        }
    }
}
