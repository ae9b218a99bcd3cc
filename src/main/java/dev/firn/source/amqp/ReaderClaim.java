package dev.firn.source.amqp;

import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.StoredPositions;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.TableMetadata;

/**
 * Makes a table name a subscription as the reader of its queue, if it names that one or the one before it.
 *
 * @param predecessor the id of the subscription that is known to have come before, which is empty if the table named none
 */
record ReaderClaim(SourceId queue, String reader, String predecessor) implements Progress {
    private static final class LastReader implements StoredPositions.Position {
        private final SourceId queue;
        private String id;

        LastReader(TableMetadata table, SourceId queue) {
            this.queue = queue;
            this.id = lastReader(table, queue);
        }

        @Override
        public void stage(CommitAttempt attempt) {
            attempt.setState(stateKey(queue), List.of(id));
        }
    }

    static String stateKey(SourceId queue) {
        return "reader." + queue.kind() + "." + queue.id();
    }

    /** The id of the subscription that the table names, which is empty if it names none. */
    static String lastReader(TableMetadata table, SourceId queue) {
        return StateProperties.list(table, stateKey(queue), String.class).stream()
                .findFirst()
                .orElse("");
    }

    @Override
    public boolean isFromStart() {
        return true;
    }

    @Override
    public Optional<String> mismatch(StoredPositions positions) {
        String last = positions.get(queue, LastReader.class, LastReader::new).id;
        return last.equals(reader) || last.equals(predecessor)
                ? Optional.empty()
                : Optional.of("Cannot store messages of %s, as another subscription has taken them over"
                        .formatted(queue.name()));
    }

    @Override
    public void advance(StoredPositions positions) {
        LastReader last = positions.get(queue, LastReader.class, LastReader::new);
        if (!last.id.equals(reader)) {
            last.id = reader;
            positions.moved(queue, last);
        }
    }
}
