package dev.firn.table.upsert;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.RowChanges;
import dev.firn.model.vector.SelectedRows;
import dev.firn.runtime.memory.Reservation;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.dedup.ValidationResult;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Table;

/**
 * The changes of one attempt, resolved against its base. Each attempt resolves them anew, so the swap alone makes them
 * right, whoever else has written meanwhile.
 */
public final class UpsertAttempt {
    private final CommitAttempt attempt;
    private final ChangeSet changes;
    private final Collection<LiveFile> files;
    private final UpsertService service;

    private final RowDeletes deletes;
    private final CurrentRows current;
    private final KeyHistory keys;
    private final ChangeHistory history;
    private final AppliedChanges applied;

    private final KeyVersions versions;
    private final WatchedKeys watched;
    private final ChangeResolver resolver;

    UpsertAttempt(CommitAttempt attempt, ChangeSet changes, TableIndex index, UpsertService service) {
        this.attempt = attempt;
        this.changes = changes;
        this.files = index.files.all();
        this.service = service;
        this.deletes = new RowDeletes(attempt, service.budget);
        this.current = new CurrentRows(index.keys, changes.keys(), deletes);
        this.keys = KeyHistory.of(attempt.base(), changes.key());
        // No key was watched while the table had another, and it may be another engine that has changed it.
        this.history = ChangeHistory.of(attempt.base()).withUnwatched(keys.currentSince() - 1);
        this.versions = new KeyVersions(attempt, changes, current, history, index.removedKeys);
        this.applied = new AppliedChanges(changes, current, versions);
        this.watched = new WatchedKeys(attempt, changes, current, applied, history, index.watchedKeys);

        FormerKeys formerKeys = new FormerKeys(attempt, changes, keys, index.removedKeys, history, service.budget);
        this.resolver = new ChangeResolver(changes, current, applied, history, watched, formerKeys);
    }

    /** Applies a batch whole, or refuses it. Batches come in the order that the change set has, and some may be left out. */
    public ValidationResult apply(ChangeBatch batch) {
        return resolver.apply(batch, attempt.nextSnapshotId());
    }

    /**
     * What {@link #apply} would refuse of a batch, which may be nothing. No part of the batch is applied.
     *
     * @throws RefusedPatchException if the attempt must be given up, and another made
     */
    public ValidationResult.Refused tryOut(ChangeBatch batch) {
        return resolver.tryOut(batch, () -> forEachPatchedBatch(rows -> {}));
    }

    /** The arrival to store with the new dead letter of this index, of a batch that was applied. */
    public long arrivalOf(ChangeBatch batch, int letter) {
        int row = batch.changes().placeOfLetter(letter);
        int change = changes.firstChange(batch) + row;
        boolean hasKey =
                batch.changes().kind(row) == RowChanges.Kind.REJECTED && changes.keyOf(change) != ChangeSet.NO_KEY;
        return Arrivals.of(attempt.base().nextSequenceNumber(), change) | (hasKey ? 0 : Arrivals.KEYLESS);
    }

    /** The rows to write as they were sent: each key's last change, if that is an upsert. */
    public List<SelectedRows> rows() {
        return changes.upsertsAmong(applied.lastChanges());
    }

    /**
     * Stages the snapshot, given the files with exactly those {@link #rows}.
     *
     * @throws RefusedPatchException if the attempt must be given up, and another made
     */
    public void stage(List<DataFile> upserted) {
        Table table = attempt.table();
        List<DataFile> written = new ArrayList<>(upserted);
        try (Reservation entries = service.budget.reserve()) {
            forEachPatchedBatch(rows -> {
                PartitionedBatchWriter.reserveEntries(table.spec(), rows, entries);
                written.addAll(new PartitionedBatchWriter(
                                table.spec(), table.properties(), table.locationProvider(), table.io())
                        .write(List.of(rows)));
            });
            stageSnapshot(written);
        }
        long nowMillis = service.ticker.millis();
        long keepSinceMillis = service.keepVersionsSinceMillis();
        versions.stage(applied, nowMillis, keepSinceMillis);

        watched.stage(nowMillis);
        applied.addTo(history, attempt.base()).stage(attempt);
        keys.stage(attempt);
    }

    private void forEachPatchedBatch(Consumer<ColumnBatch> action) {
        if (applied.lastChanges().anyMatch(applied::isPatch)) {
            try (PatchedRows rows = new PatchedRows(attempt.table(), changes, applied, current, service, action)) {
                rows.mergeAll();
            }
        }
    }

    private void stageSnapshot(List<DataFile> written) {
        if (applied.truncates()) {
            Truncation.requireRoom(attempt.table());
            deletes.deleteFiles(files);
        } else {
            current.delete(key -> applied.lastChange(key) != AppliedChanges.BASE);
        }
        deletes.stage(written);
    }
}
