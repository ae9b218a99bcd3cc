package dev.firn.maintenance;

import dev.firn.model.table.TableName;
import dev.firn.storage.io.UncommittedFiles;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.OpenTable;
import java.util.function.Function;
import java.util.function.Predicate;
import org.apache.iceberg.HasTableOperations;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableOperations;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.io.FileIO;

/**
 * One run of one task. It does its heavy work on the table as it was at the start, and holds up ingestion only for
 * {@link #commit}.
 */
record TaskContext(OpenTable table, TableMetadata metadata, Trigger trigger, Throttle throttle, ReportBuilder report) {
    TableName name() {
        return table.name();
    }

    boolean requested() {
        return trigger.requested();
    }

    Table view() {
        return table.view(metadata);
    }

    String newMetadataLocation(String fileName) {
        return operations(view()).metadataFileLocation(fileName);
    }

    TaskOutcome skip(String why) {
        report.skipped.add(why);
        return TaskOutcome.IDLE;
    }

    /**
     * Writes files, and then commits the change that {@code write} returns. The files are deleted unless that commit
     * has landed or may have.
     *
     * @throws ConcurrentChangeException if the change returns false, which it may do only before it stages anything
     */
    void writeAndCommit(Function<FileIO, Predicate<CommitAttempt>> write) {
        UncommittedFiles files = table.newFiles();
        try {
            Predicate<CommitAttempt> change = write.apply(files.io());
            files.sync();
            if (MaintenancePolicy.hasUpserts(metadata)) {
                commitWithPriority(change);
            } else {
                commit(change);
            }
        } catch (CommitStateUnknownException e) {
            throw e;
        } catch (RuntimeException e) {
            files.discard();
            throw e;
        }
    }

    void commit(Predicate<CommitAttempt> change) {
        if (!table.commit(attempt -> isSameTable(attempt.base()) && change.test(attempt))) {
            throw new ConcurrentChangeException(name());
        }
    }

    /** For a change that takes longer to stage than an upsert does, and so would lose every race with another replica. */
    void commitWithPriority(Predicate<CommitAttempt> change) {
        if (!table.commitWithPriority(attempt -> isSameTable(attempt.base()) && change.test(attempt))) {
            throw new ConcurrentChangeException(name());
        }
    }

    boolean isSameTable(TableMetadata now) {
        return (metadata.uuid() == null || metadata.uuid().equals(now.uuid()))
                && metadata.formatVersion() == now.formatVersion();
    }

    static TableOperations operations(Table table) {
        return ((HasTableOperations) table).operations();
    }
}
