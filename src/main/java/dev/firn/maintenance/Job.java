package dev.firn.maintenance;

import dev.firn.catalog.NewFiles;
import dev.firn.catalog.TableName;
import dev.firn.commit.Draft;
import dev.firn.commit.LiveTable;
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
 *
 * @param requested whether a user asked for it, and so wants even work that is not yet worth its cost
 */
record Job(LiveTable table, TableMetadata metadata, boolean requested, Throttle throttle, Tally tally) {
    TableName name() {
        return table.name();
    }

    Table view() {
        return table.view(metadata);
    }

    String newMetadataLocation(String fileName) {
        return operations(view()).metadataFileLocation(fileName);
    }

    Outcome skip(String why) {
        tally.skipped.add(why);
        return Outcome.IDLE;
    }

    /**
     * Writes files, and then commits the change that {@code write} returns. The files are deleted unless that commit
     * has landed or may have.
     *
     * @throws OvertakenException if the change returns false, which it may do only before it stages anything
     */
    void writeAndCommit(Function<FileIO, Predicate<Draft>> write) {
        NewFiles files = table.newFiles();
        try {
            Predicate<Draft> change = write.apply(files.io());
            files.sync();
            commit(change);
        } catch (CommitStateUnknownException e) {
            throw e;
        } catch (RuntimeException e) {
            files.discard();
            throw e;
        }
    }

    void commit(Predicate<Draft> change) {
        if (!table.commit(draft -> isSameTable(draft.base()) && change.test(draft))) {
            throw new OvertakenException(name());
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
