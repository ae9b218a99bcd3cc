package dev.firn.writer;

import dev.firn.commit.CommitAttempt;
import dev.firn.commit.ManagedTable;
import dev.firn.deadletter.DeadLetter;
import dev.firn.deadletter.DeadLetterQueue;
import dev.firn.dedup.CommitValidator;
import dev.firn.dedup.ReceiptStore;
import dev.firn.dedup.SchemaRequirement;
import dev.firn.dedup.ValidationResult;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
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
    private final ManagedTable table;
    private final ReceiptStore receipts;
    private final DeadLetterQueue deadLetterQueue;
    private final PendingDataFiles files;

    CommitGroup(
            List<PendingWrite> writes,
            ManagedTable table,
            ReceiptStore receipts,
            DeadLetterQueue deadLetterQueue,
            long sealedNanos) {
        this.sealedNanos = sealedNanos;
        this.writes = writes;
        this.table = table;
        this.receipts = receipts;
        this.deadLetterQueue = deadLetterQueue;
        this.files = new PendingDataFiles(table);
    }

    /** Writes the files that the commit will most likely want, while the commit before it still runs. */
    void encodeAhead() {
        try {
            table.lastSeen().ifPresent(metadata -> files.of(fitting(metadata), metadata));
        } catch (RuntimeException e) {
            LOG.debug("Cannot encode for {} as last seen, so the commit does it afresh", table.name(), e);
        }
    }

    CommitResult commit() {
        try {
            return table.commit(this::attempt);
        } catch (CommitStateUnknownException e) {
            throw e;
        } catch (RuntimeException e) {
            files.discard();
            throw e;
        }
    }

    private CommitResult attempt(CommitAttempt attempt) {
        CommitValidator validator = new CommitValidator(attempt, receipts);
        List<ValidationResult> validations = new ArrayList<>();
        List<PendingWrite> accepted = new ArrayList<>();
        List<DeadLetter> letters = new ArrayList<>();
        for (PendingWrite write : writes) {
            ValidationResult validation = validator.validate(write.requirements);
            validations.add(validation);
            if (validation instanceof ValidationResult.Accepted) {
                accepted.add(write);
                letters.addAll(write.deadLetters);
            }
        }
        if (accepted.isEmpty()) {
            files.discard();
        } else {
            validator.stage(files.of(accepted, attempt.base()));
            deadLetterQueue.stage(attempt, letters);
            files.sync();
        }
        return new CommitResult(validations, !letters.isEmpty() || deadLetterQueue.hasUndelivered(attempt.base()));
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
