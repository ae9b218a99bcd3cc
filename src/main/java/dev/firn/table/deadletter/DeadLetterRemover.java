package dev.firn.table.deadletter;

import dev.firn.model.table.TableName;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import java.time.Instant;
import java.util.Collections;
import java.util.HashSet;
import java.util.Set;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.util.DateTimeUtil;
import org.springframework.stereotype.Component;

/**
 * Gives dead letters up, with the files of their oversized payloads. Each method returns how many waiting letters it has
 * removed. A replay that runs at the same time may still take some of them.
 */
@Component
public final class DeadLetterRemover {
    private final OpenTables tables;
    private final DeadLetterQueue queue;

    public DeadLetterRemover(OpenTables tables, DeadLetterQueue queue) {
        this.tables = tables;
        this.queue = queue;
    }

    /** Removes the letters that are listed now. */
    public long discardAll(TableName table) {
        DeadLetterReader log = delivered(table);
        return remove(log, LetterChoice.through(log.deliveredThrough()));
    }

    /** An id that no waiting letter has is ignored. */
    public long discard(TableName table, Set<Long> ids) {
        DeadLetterReader log = delivered(table);
        if (ids.isEmpty()) {
            return 0;
        }
        Expression range = Expressions.and(
                Expressions.greaterThanOrEqual(DeadLetterSchema.ID, Collections.min(ids)),
                Expressions.lessThanOrEqual(DeadLetterSchema.ID, Collections.max(ids)));
        return remove(log, new LetterChoice(range, (batch, row) -> ids.contains(DeadLetterSchema.id(batch, row))));
    }

    /** Removes the letters that were first received before the cutoff. It does nothing until one of them is older than {@code overdue}. */
    public long expire(TableName table, Instant cutoff, Instant overdue) {
        if (table.isDeadLetters()) {
            return 0;
        }
        DeadLetterReader log = DeadLetterReader.open(tables, queue, table);
        long micros = DateTimeUtil.microsFromInstant(cutoff);
        return log.mayHave(Expressions.lessThan(DeadLetterSchema.RECEIVED_AT, DateTimeUtil.microsFromInstant(overdue)))
                ? remove(
                        log,
                        new LetterChoice(
                                Expressions.lessThan(DeadLetterSchema.RECEIVED_AT, micros),
                                (batch, row) -> DeadLetterSchema.receivedMicros(batch, row) < micros))
                : 0;
    }

    private DeadLetterReader delivered(TableName table) {
        queue.deliver(table.requireWritable());
        return DeadLetterReader.open(tables, queue, table);
    }

    /** Removes rows from the dead-letter table as it is now. */
    long remove(DeadLetterReader log, LetterChoice choice) {
        DeadLetterTables.Found letters = log.table();
        if (letters == null) {
            return 0;
        }
        OpenTable main = tables.get(log.name());
        ReplayedLetters.copy(main, log);
        OpenTable letterTable = queue.letterTables.migrated(log.name(), log.main(), letters);
        LetterRemoval.Removed removed = queue.reads.read(memory -> letterTable.commit(
                attempt -> letters.metadata().uuid().equals(attempt.base().uuid())
                        ? new LetterRemoval(LetterTableMigration.addColumns(attempt.table()), log.voidLetters(), memory)
                                .stage(choice, log.replayedThrough())
                        : LetterRemoval.Removed.NOTHING));
        // The files go before the commit below. Nothing refers to them any more, so after a failure nobody would delete
        // them.
        deletePayloads(log, removed.payloadFiles());
        if (!removed.voidPayloadFiles().isEmpty()) {
            Set<String> unused = new HashSet<>(removed.voidPayloadFiles());
            unused.removeAll(DeadLetterReader.of(tables, queue, log.name(), queue.refresh(log.name()))
                    .payloadFiles(DeadLetterPage::letters));
            deletePayloads(log, unused);
        }
        if (removed.waiting() > 0) {
            queue.dropUnusedSideFiles(main);
        }
        return removed.waiting();
    }

    void deletePayloads(DeadLetterReader log, Set<String> fileNames) {
        FileIO io = tables.get(log.name()).view(log.main()).io();
        fileNames.stream()
                .filter(OversizedPayloads::isFileName)
                .forEach(name -> io.deleteFile(OversizedPayloads.location(log.main(), name)));
    }
}
