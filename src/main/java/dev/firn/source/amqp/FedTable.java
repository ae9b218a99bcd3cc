package dev.firn.source.amqp;

import dev.firn.model.table.TableName;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.StateCondition;
import dev.firn.table.dedup.StoredPositions;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NoSuchTableException;

/**
 * Keeps a queue from creating a table again that another engine has dropped or renamed. The new table would lack the old
 * one's key and columns, and after a rename the queue's records would be split between the two.
 */
record FedTable(String queue, TableName table, OpenTables tables) implements Progress {
    /**
     * This is asked only when the table is missing, and on a thread that may wait for the catalog.
     *
     * @throws NoSuchTableException if the queue has fed the table, which stops the route
     */
    @Override
    public boolean isFromStart() {
        // The table is read once more, as another replica may have created and fed it since it was found missing.
        if (tables.feedHistory().hasFed(source(), table)
                && tables.refresh(table).isEmpty()) {
            throw new NoSuchTableException(
                    "Cannot find %s, which this route has fed, as it was dropped or renamed: rename it back, change the route's table, or declare it with PUT /v1/tables/%s for the messages that follow",
                    table, table);
        }
        return true;
    }

    @Override
    public Optional<String> mismatch(StoredPositions positions) {
        return Optional.empty();
    }

    @Override
    public Optional<List<StateCondition>> forJournal(TableMetadata metadata) {
        return tables.feedHistory().isRecorded(source(), table) ? Optional.of(List.of()) : Optional.empty();
    }

    @Override
    public Optional<List<Progress>> forHolder(TableMetadata metadata) {
        record();
        return Optional.of(List.of());
    }

    @Override
    public void advance(StoredPositions positions) {
        record();
    }

    /** Only a process's first commit to the table waits for the catalog here. */
    private void record() {
        tables.feedHistory().record(source(), table, Runnable::run);
    }

    private String source() {
        return QueueOrigin.TYPE + "." + queue;
    }
}
