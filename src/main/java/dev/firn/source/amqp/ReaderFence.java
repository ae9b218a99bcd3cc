package dev.firn.source.amqp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.table.UpsertKey;
import dev.firn.table.commit.CommitAttempt;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.StoredPositions;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import org.apache.iceberg.TableMetadata;

/**
 * Keeps a subscription that has lost its channel from committing to an upsert table after its successor has. The broker has
 * given its messages to that successor, so its late commit would put old changes over newer ones.
 *
 * <p>The table names the subscription that last committed messages of the queue. A commit that finds another one named asks
 * the broker whether its own channel is still open. If so, the other one came earlier, and the commit takes its place. The
 * swap fails if the table has changed since it was read, so no successor can come in between.
 */
final class ReaderFence implements Progress {
    /** The id of the subscription that a table names, which is empty if it names none. */
    private static final class LastReader implements StoredPositions.Position {
        private final String key;
        private String id;

        LastReader(TableMetadata table, SourceId queue) {
            this.key = "reader." + queue.kind() + "." + queue.id();
            this.id = StateProperties.list(table, key, String.class).stream()
                    .findFirst()
                    .orElse("");
        }

        @Override
        public void stage(CommitAttempt attempt) {
            attempt.setState(key, List.of(id));
        }
    }

    private final String id = UUID.randomUUID().toString();
    private final SourceId queue;
    private final BooleanSupplier channelIsOpen;
    // By a table's UUID, the subscription that is known to have come before this one.
    private final Map<String, String> predecessors = new ConcurrentHashMap<>();

    /** {@code channelIsOpen} must get its answer from the broker. It is asked about once for each table. */
    ReaderFence(String queue, BooleanSupplier channelIsOpen) {
        this.queue = new SourceId(
                QueueOrigin.TYPE, UUID.nameUUIDFromBytes(queue.getBytes(UTF_8)).toString(), queue);
        this.channelIsOpen = channelIsOpen;
    }

    @Override
    public boolean isFromStart() {
        return true;
    }

    @Override
    public Optional<String> mismatch(StoredPositions positions) {
        if (!keepsOrder(positions)) {
            return Optional.empty();
        }
        String table = positions.attempt().base().uuid();
        String last = lastReader(positions).id;
        if (last.equals(id) || last.equals(predecessors.get(table))) {
            return Optional.empty();
        }
        if (!channelIsOpen.getAsBoolean()) {
            return Optional.of(
                    "Cannot store messages of %s, as the broker has taken them back".formatted(queue.name()));
        }
        predecessors.put(table, last);
        return Optional.empty();
    }

    @Override
    public boolean mattersToAppends() {
        return false;
    }

    @Override
    public void advance(StoredPositions positions) {
        LastReader last = lastReader(positions);
        if (keepsOrder(positions) && !last.id.equals(id)) {
            last.id = id;
            positions.moved(queue, last);
        }
    }

    private LastReader lastReader(StoredPositions positions) {
        return positions.get(queue, LastReader.class, LastReader::new);
    }

    /** In any other table the order does not matter, and many replicas may append at once. */
    private static boolean keepsOrder(StoredPositions positions) {
        return UpsertKey.isUpsertMode(positions.attempt().base().properties());
    }
}
