package dev.firn.ingest.writer;

import dev.firn.model.table.UpsertKey;
import dev.firn.model.vector.RowChanges;
import dev.firn.model.vector.SelectedRows;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.LongPartitionValues;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.dedup.CommitValidator;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SchemaRequirement;
import dev.firn.table.dedup.ValidationResult;
import dev.firn.table.upsert.ChangeBatch;
import dev.firn.table.upsert.ChangeSet;
import dev.firn.table.upsert.RefusedPatchException;
import dev.firn.table.upsert.UpsertAttempt;
import dev.firn.table.upsert.UpsertCommit;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Batches that share data files and one commit. */
final class CommitGroup {
    private static final Logger LOG = LoggerFactory.getLogger(CommitGroup.class);

    /**
     * What the commit decided.
     *
     * @param validations one for each write, in order
     * @param lettersPending whether the table may have dead letters that are not delivered yet
     */
    record CommitResult(List<ValidationResult> validations, boolean lettersPending) {}

    final List<PendingWrite> writes;
    final long sealedNanos;
    private final OpenTable table;
    private final WriterService service;
    private final PrewrittenFiles prewritten;
    private final PendingDataFiles files;
    private final List<StagedFiles> staged;
    private @Nullable ChangeSet changes;

    CommitGroup(List<PendingWrite> writes, OpenTable table, WriterService service, long sealedNanos) {
        this.sealedNanos = sealedNanos;
        this.writes = writes;
        this.table = table;
        this.service = service;
        this.prewritten = new PrewrittenFiles(table);
        this.staged = stagedAs(StagedFiles.class);
        this.files = new PendingDataFiles(table, prewritten, stagedAs(StagedChanges.class));
    }

    /** Writes the files that the commit will most likely want, while the commit before it still runs. */
    void encodeAhead() {
        if (writes.stream().anyMatch(write -> write.purpose == PendingWrite.Purpose.TRY_OUT)) {
            return;
        }
        try {
            table.lastSeen()
                    .ifPresent(metadata -> files.of(
                            changesFor(metadata).map(ChangeSet::likelyRows).orElseGet(() -> allRows(fitting(metadata))),
                            metadata));
        } catch (RuntimeException e) {
            LOG.debug("Cannot encode for {} as last seen, so the commit does it afresh", table.name(), e);
        }
    }

    /** Deletes the files that were staged or encoded ahead, unless a commit has taken them or may have. */
    void deleteUnusedFiles() {
        prewritten.close();
        stagedAs(StagedRows.class).forEach(each -> each.prewritten().close());
    }

    CommitResult commit() {
        return PrewrittenFiles.handOver(
                staged.stream().map(StagedFiles::prewritten).toList(), this::commitWrites);
    }

    private CommitResult commitWrites() {
        try (prewritten;
                UpsertCommit upserts = service.upserts.newCommit(table)) {
            while (true) {
                try {
                    Optional<CommitResult> result = prewritten.commit(attempt -> attempt(attempt, upserts));
                    if (result.isPresent()) {
                        markStored(result.get().validations());
                        return result.get();
                    }
                    upserts.catchUp();
                } catch (RefusedPatchException e) {
                    LOG.debug("Committing to {} again, without some patches", table.name(), e);
                }
            }
        } catch (TooLargeException e) {
            // A batch that is too large only with the others of its group may be sent again as it is.
            throw writes.size() > 1 ? new BudgetFullException() : e;
        }
    }

    /** The next group may be validated before these writes are answered, and must know of them by then. */
    void markStored(List<ValidationResult> validations) {
        for (int i = 0; i < writes.size(); i++) {
            if (validations.get(i) instanceof ValidationResult.Accepted) {
                PendingWrite write = writes.get(i);
                write.turn().setStored();
                if (write.stagedIn instanceof StagedFiles taken) {
                    taken.prewritten().keep();
                }
            }
        }
    }

    /** Empty if the table's key index must catch up first. */
    private Optional<CommitResult> attempt(CommitAttempt attempt, UpsertCommit upserts) {
        Optional<ChangeSet> keyed = changesFor(attempt.base());
        if (keyed.isEmpty()) {
            return Optional.of(stage(attempt, null, unsuited(attempt.base())));
        }
        return upserts.begin(attempt, keyed.get()).map(upsert -> stage(attempt, upsert, new HashSet<>(staged)));
    }

    private Set<StagedFiles> unsuited(TableMetadata metadata) {
        return staged.stream().filter(each -> !each.suit(metadata)).collect(Collectors.toCollection(HashSet::new));
    }

    /** The writes whose rows are in the files that are {@code leftOut} are returned as out of turn. */
    private CommitResult stage(CommitAttempt attempt, @Nullable UpsertAttempt upsert, Set<StagedFiles> leftOut) {
        CommitValidator validator = new CommitValidator(attempt, service.receipts);
        List<ValidationResult> validations = new ArrayList<>();
        List<PendingWrite> accepted = new ArrayList<>();
        Set<Turn> acceptedTurns = new HashSet<>();
        List<DeadLetter> letters = new ArrayList<>();
        for (PendingWrite write : writes) {
            boolean inTurn = !(write.stagedIn instanceof StagedFiles shared && leftOut.contains(shared))
                    && (write.after == null || write.after.isStored() || acceptedTurns.contains(write.after));
            ValidationResult validation =
                    validator.validate(write.requirements, inTurn, () -> applyRows(write, attempt, upsert));
            validations.add(validation);
            if (validation instanceof ValidationResult.Accepted) {
                accepted.add(write);
                acceptedTurns.add(write.turn());
                letters.addAll(upsert == null ? write.deadLetters : withArrivals(write, upsert));
            }
        }
        List<DataFile> written = new ArrayList<>();
        List<StagedFiles> partlyAccepted = new ArrayList<>();
        for (StagedFiles shared : staged) {
            long taken = shared.writes.stream()
                    .filter(write -> acceptedTurns.contains(write.turn()))
                    .count();
            if (taken == shared.writes.size()) {
                written.addAll(shared.dataFiles);
            } else if (taken > 0) {
                partlyAccepted.add(shared);
            }
        }
        if (leftOut.addAll(partlyAccepted)) {
            // Those files also hold rows that must not be stored. The attempt is unchanged so far, and begins again.
            return stage(attempt, upsert, leftOut);
        }
        if (accepted.isEmpty()) {
            files.discard();
        } else {
            written.addAll(files.of(upsert == null ? allRows(accepted) : upsert.rows(), attempt.base()));
            accepted.forEach(write -> written.addAll(write.stagedFiles));
            LongPartitionValues.prepareFor(attempt, written);
            if (upsert == null) {
                attempt.append(written);
            } else {
                upsert.stage(written);
            }
            validator.stage();
            service.deadLetterQueue.stage(attempt, letters, offsetRanges(accepted));
        }
        return new CommitResult(
                validations, !letters.isEmpty() || service.deadLetterQueue.hasUndelivered(attempt.base()));
    }

    private static ValidationResult applyRows(
            PendingWrite write, CommitAttempt attempt, @Nullable UpsertAttempt upsert) {
        if (upsert == null) {
            return new ValidationResult.Accepted(attempt.nextSnapshotId(), 0, 0);
        }
        return switch (write.purpose) {
            case STORE -> upsert.apply(write.changes());
            case TRY_OUT -> upsert.tryOut(write.changes());
        };
    }

    /** A letter that is replayed and still bad keeps its first arrival. */
    private static List<DeadLetter> withArrivals(PendingWrite write, UpsertAttempt upsert) {
        List<DeadLetter> letters = new ArrayList<>();
        for (DeadLetter letter : write.deadLetters) {
            letters.add(
                    letter.arrival() == RowChanges.NOT_REPLAYED
                            ? letter.withArrival(upsert.arrivalOf(write.changes(), letters.size()))
                            : letter);
        }
        return letters;
    }

    /** The changes of the batches that fit this table, if it is an upsert table. */
    private Optional<ChangeSet> changesFor(TableMetadata metadata) {
        return UpsertKey.of(metadata.schema(), metadata.properties()).map(key -> {
            List<ChangeBatch> batches =
                    fitting(metadata).stream().map(PendingWrite::changes).toList();
            if (changes == null || !changes.isOf(batches, key)) {
                changes = new ChangeSet(batches, key);
            }
            return changes;
        });
    }

    <T extends StagedRows> List<T> stagedAs(Class<T> kind) {
        return writes.stream()
                .map(write -> write.stagedIn)
                .filter(kind::isInstance)
                .map(kind::cast)
                .distinct()
                .toList();
    }

    private static List<OffsetRange> offsetRanges(List<PendingWrite> writes) {
        return writes.stream()
                .flatMap(write -> write.requirements.progress().stream())
                .filter(OffsetRange.class::isInstance)
                .map(OffsetRange.class::cast)
                .toList();
    }

    private static List<SelectedRows> allRows(List<PendingWrite> writes) {
        return writes.stream()
                .filter(write -> write.stagedIn == null)
                .map(write -> SelectedRows.all(write.rows))
                .toList();
    }

    private List<PendingWrite> fitting(TableMetadata metadata) {
        Map<SchemaRequirement, Boolean> holds = new HashMap<>();
        return writes.stream()
                .filter(write -> holds.computeIfAbsent(
                        write.requirements.schemaRequirement(),
                        schemaRequirement -> schemaRequirement.holdsFor(metadata)))
                .toList();
    }
}
