package dev.firn.table.deadletter;

import dev.firn.model.schema.FieldRules;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import dev.firn.record.column.TargetTable;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.OverwriteFiles;
import org.apache.iceberg.Table;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.expressions.Expressions;
import org.springframework.stereotype.Component;

/**
 * The dead letters' part of an erasure. Afterwards no live file of the letters holds a letter that is replayed or void, or
 * a value of a field that the main table ignores. The caller then expires the dead-letter table's earlier snapshots.
 */
@Component
public final class DeadLetterEraser {

    private final OpenTables tables;
    private final DeadLetterQueue queue;
    private final BatchDecoder decoder;
    private final DeadLetterRemover remover;

    public DeadLetterEraser(OpenTables tables, DeadLetterQueue queue, BatchDecoder decoder) {
        this.tables = tables;
        this.queue = queue;
        this.decoder = decoder;
        this.remover = new DeadLetterRemover(tables, queue);
    }

    /**
     * Erases the letters of a main table whose earlier snapshots have just been expired.
     *
     * @return a sentence for each thing that could not be erased
     */
    public List<String> erase(TableName name) {
        if (name.isDeadLetters()) {
            return List.of();
        }
        queue.deliver(name);
        DeadLetterReader log = DeadLetterReader.open(tables, queue, name);
        if (log.table() == null) {
            return List.of();
        }
        // No list shows these, so nobody can discard them. A replay that was cut short leaves the replayed ones.
        remover.remove(
                log,
                LetterChoice.through(log.replayedThrough()).or(log.voidLetters().letters()));
        List<String> skipped = new ArrayList<>();
        if (FieldRules.masksAny(log.main().properties())) {
            redact(DeadLetterReader.open(tables, queue, name)).ifPresent(skipped::add);
        }
        OpenTable main = tables.get(name);
        queue.dropUnusedSideFiles(main);
        if (ReplayedLetters.hasCopies(main.refresh())) {
            skipped.add(
                    "Replayed dead letters are kept for as long as the table has a snapshot from before their replay");
        }
        return skipped;
    }

    /** Writes all letters anew if any of them holds an ignored value. They share contexts, so no file is rewritten alone. */
    private Optional<String> redact(DeadLetterReader log) {
        DeadLetterTables.Found letters = log.table();
        if (letters == null) {
            return Optional.empty();
        }
        TargetTable target = TargetTable.of(log.name().toString(), log.main());
        RedactionPass found = new RedactionPass(target, log.voidLetters(), decoder, queue.reads);
        found.run(queue.letterTables.view(letters), letter -> {});
        if (found.changesAny()) {
            found = queue.letterTables.migrated(log.name(), log.main(), letters).commit(attempt -> {
                if (!attempt.base().uuid().equals(letters.metadata().uuid())) {
                    throw new CommitFailedException("Cannot erase %s, as it has just been replaced", letters.name());
                }
                return stageRewrite(
                        LetterTableMigration.addColumns(attempt.table()),
                        new RedactionPass(target, log.voidLetters(), decoder, queue.reads));
            });
            remover.deletePayloads(log, found.payloadFiles());
        }
        return found.tooLargeIds().isEmpty()
                ? Optional.empty()
                : Optional.of(
                        "Dead letters such as %s are too large to be parsed, and may hold a field of %s: discard them, or raise firn.limits.buffer"
                                .formatted(found.tooLargeIds(), FirnTableProperties.IGNORE_FIELDS));
    }

    private static RedactionPass stageRewrite(Table letters, RedactionPass redaction) {
        DeadLetterFileWriter writer = new DeadLetterFileWriter(letters, 0);
        redaction.run(letters, writer::add);
        OverwriteFiles overwrite = letters.newOverwrite()
                .scanManifestsWith(ThreadPools.SAME_THREAD)
                .overwriteByRowFilter(Expressions.alwaysTrue());
        writer.finish().forEach(overwrite::addFile);
        overwrite.commit();
        return redaction;
    }
}
