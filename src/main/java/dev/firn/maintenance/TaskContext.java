package dev.firn.maintenance;

import dev.firn.model.table.TableName;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.PrewrittenFiles;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;

/**
 * One step of one task on one table. The task does its heavy work on the table as it was when the step began, and holds
 * ingestion up only while it commits.
 *
 * @param metadata the table when the step began
 */
public record TaskContext(
        OpenTable table, TableMetadata metadata, Trigger trigger, Throttle throttle, ReportBuilder report) {
    public TableName name() {
        return table.name();
    }

    public boolean requested() {
        return trigger.requested();
    }

    /** The table when the step began, for reading. */
    public Table view() {
        return table.view(metadata);
    }

    public String newMetadataLocation(String fileName) {
        return operations(view()).metadataFileLocation(fileName);
    }

    /** Reports that some work is left undone on purpose, and returns the outcome of a step that does nothing else. */
    public TaskOutcome skip(String why) {
        report.skipped(why);
        return TaskOutcome.IDLE;
    }

    /**
     * Commits a change that has no files of its own.
     *
     * @throws ConcurrentChangeException if the table has been replaced or upgraded, or if the change returns false,
     *     which it may do only before it stages anything
     */
    public void commit(Predicate<CommitAttempt> change) {
        requireStaged(table.commit(onSameTable(change)));
    }

    /** As {@link #commit}, for a change that adds these files. */
    public void commitFiles(PrewrittenFiles files, Predicate<CommitAttempt> change) {
        files.sync();
        requireStaged(files.commit(onSameTable(change)));
    }

    /** False if the table was dropped and created again, or has another format version, since the step began. */
    public boolean isSameTable(TableMetadata now) {
        return (metadata.uuid() == null || metadata.uuid().equals(now.uuid()))
                && metadata.formatVersion() == now.formatVersion();
    }

    public static TableOperations operations(Table table) {
        return ((HasTableOperations) table).operations();
    }

    private Function<CommitAttempt, Optional<Boolean>> onSameTable(Predicate<CommitAttempt> change) {
        return attempt -> isSameTable(attempt.base()) && change.test(attempt) ? Optional.of(true) : Optional.empty();
    }

    private void requireStaged(Optional<Boolean> staged) {
        if (staged.isEmpty()) {
            throw new ConcurrentChangeException(name());
        }
    }
}
