package dev.firn.source.amqp;

import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.StoredPositions;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.apache.iceberg.TableMetadata;

/**
 * Requires that a table's mark for a queue is that of this subscription, or one that is known to be harmless. See {@link ReaderFence}.
 *
 * @param reader the subscription's id, with which all its marks begin
 * @param predecessor the harmless mark, which is empty if the table had none
 * @param mark what the table is to have afterwards, or empty to leave it as it is
 */
record ReaderClaim(SourceId queue, String reader, String predecessor, String mark) implements Progress {
    private static final class LastMark implements StoredPositions.Position {
        private final SourceId queue;
        private String text;

        LastMark(TableMetadata table, SourceId queue) {
            this.queue = queue;
            this.text = lastMark(table, queue);
        }

        @Override
        public void stage(CommitAttempt attempt) {
            attempt.setState(stateKey(queue), List.of(text));
        }
    }

    static String stateKey(SourceId queue) {
        return "reader." + queue.kind() + "." + queue.id();
    }

    /** A mark of this subscription that no table has had. */
    static String newMark(String reader) {
        return reader + ":" + UUID.randomUUID();
    }

    /** Empty if the table has none. */
    static String lastMark(TableMetadata table, SourceId queue) {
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
        String last = positions.get(queue, LastMark.class, LastMark::new).text;
        return last.startsWith(reader) || last.equals(predecessor)
                ? Optional.empty()
                : Optional.of("Cannot store messages of %s, as another subscription has taken them over"
                        .formatted(queue.name()));
    }

    @Override
    public void advance(StoredPositions positions) {
        LastMark last = positions.get(queue, LastMark.class, LastMark::new);
        if (!mark.isEmpty() && !last.text.equals(mark)) {
            last.text = mark;
            positions.moved(queue, last);
        }
    }
}
