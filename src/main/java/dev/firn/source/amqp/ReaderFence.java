package dev.firn.source.amqp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.table.UpsertKey;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.StateCondition;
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
 *
 * <p>The journal takes changes only from the subscription that the table names. A successor's first commit goes behind those.
 */
final class ReaderFence implements Progress {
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
        TableMetadata table = positions.attempt().base();
        if (!keepsOrder(table)) {
            return Optional.empty();
        }
        return claim(table)
                .map(claim -> claim.mismatch(positions))
                .orElseGet(() -> Optional.of(
                        "Cannot store messages of %s, as the broker has taken them back".formatted(queue.name())));
    }

    @Override
    public Optional<List<StateCondition>> forJournal(TableMetadata table) {
        if (!keepsOrder(table)) {
            return Optional.of(List.of());
        }
        return ReaderClaim.lastReader(table, queue).equals(id)
                ? Optional.of(List.of(StateCondition.of(table, ReaderClaim.stateKey(queue))))
                : Optional.empty();
    }

    @Override
    public Optional<List<Progress>> forHolder(TableMetadata table) {
        return keepsOrder(table) ? claim(table).map(List::of) : Optional.of(List.of());
    }

    @Override
    public void advance(StoredPositions positions) {
        if (keepsOrder(positions.attempt().base())) {
            new ReaderClaim(queue, id, id).advance(positions);
        }
    }

    /** Empty if the table names another subscription, and this one's channel is closed. */
    private Optional<ReaderClaim> claim(TableMetadata table) {
        String last = ReaderClaim.lastReader(table, queue);
        if (!last.equals(id) && !last.equals(predecessors.get(table.uuid()))) {
            if (!channelIsOpen.getAsBoolean()) {
                return Optional.empty();
            }
            predecessors.put(table.uuid(), last);
        }
        return Optional.of(new ReaderClaim(queue, id, last));
    }

    /** In any other table the order does not matter, and many replicas may append at once. */
    private static boolean keepsOrder(TableMetadata table) {
        return UpsertKey.isUpsertMode(table.properties());
    }
}
