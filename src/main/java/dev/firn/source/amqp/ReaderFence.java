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
import java.util.function.Predicate;
import org.apache.iceberg.TableMetadata;

/**
 * Keeps a subscription that has lost its channel from committing after another has stored its messages again. Its late commit
 * would double messages that have ids, and put old changes over newer ones.
 *
 * <p>A commit that could overtake another subscription leaves its <em>mark</em> in the table. A commit that finds another's mark
 * asks the broker whether its own channel is still open. If so, its messages have gone to nobody else. The swap fails if the table
 * has changed since it was read, so no mark can come in between.
 *
 * <p>The journal takes a batch only if the mark is known to be harmless, and its round checks that the mark is still the same.
 */
final class ReaderFence {
    private final String id = UUID.randomUUID().toString();
    private final SourceId queue;
    private final BooleanSupplier channelIsOpen;
    // By a table's UUID, another subscription's mark that is known to be harmless.
    private final Map<String, String> predecessors = new ConcurrentHashMap<>();

    /** {@code channelIsOpen} must get its answer from the broker. It is asked about once for each mark. */
    ReaderFence(String queue, BooleanSupplier channelIsOpen) {
        this.queue = new SourceId(
                QueueOrigin.TYPE, UUID.nameUUIDFromBytes(queue.getBytes(UTF_8)).toString(), queue);
        this.channelIsOpen = channelIsOpen;
    }

    /** For a queue that has one reader at a time, whatever its table. That reader's first commit leaves the mark. */
    Progress ofOnlyReader() {
        return new Check(table -> true, false, "");
    }

    /**
     * For a queue that has one reader if its table has a key, and is otherwise shared. Each commit of redeliveries then leaves a new mark.
     *
     * @param hasIds whether the batch relies on the broker to say which of its messages may be duplicates
     */
    Progress of(boolean hasIds, boolean hasRedeliveries) {
        return new Check(
                table -> UpsertKey.isUpsertMode(table.properties()),
                hasIds,
                hasIds && hasRedeliveries ? ReaderClaim.newMark(id) : "");
    }

    private final class Check implements Progress {
        private final Predicate<TableMetadata> isOnlyReader;
        private final boolean checksSharedQueue;
        private final String markOnSharedQueue;

        Check(Predicate<TableMetadata> isOnlyReader, boolean checksSharedQueue, String markOnSharedQueue) {
            this.isOnlyReader = isOnlyReader;
            this.checksSharedQueue = checksSharedQueue;
            this.markOnSharedQueue = markOnSharedQueue;
        }

        @Override
        public boolean isFromStart() {
            return true;
        }

        @Override
        public Optional<String> mismatch(StoredPositions positions) {
            TableMetadata table = positions.attempt().base();
            if (!appliesTo(table)) {
                return Optional.empty();
            }
            return claim(table)
                    .map(claim -> claim.mismatch(positions))
                    .orElseGet(() -> Optional.of(
                            "Cannot store messages of %s, as the broker has taken them back".formatted(queue.name())));
        }

        @Override
        public Optional<List<StateCondition>> forJournal(TableMetadata table) {
            if (!appliesTo(table)) {
                return Optional.of(List.of());
            }
            String last = ReaderClaim.lastMark(table, queue);
            boolean mayEnter = isOnlyReader.test(table) ? last.equals(id) : last.isEmpty() || isHarmless(last, table);
            return mayEnter
                    ? Optional.of(List.of(StateCondition.of(table, ReaderClaim.stateKey(queue))))
                    : Optional.empty();
        }

        @Override
        public Optional<List<Progress>> forHolder(TableMetadata table) {
            return appliesTo(table) ? claim(table).map(List::of) : Optional.of(List.of());
        }

        @Override
        public void advance(StoredPositions positions) {
            new ReaderClaim(queue, id, id, markIn(positions.attempt().base())).advance(positions);
        }

        private boolean appliesTo(TableMetadata table) {
            return checksSharedQueue || isOnlyReader.test(table);
        }

        private String markIn(TableMetadata table) {
            return isOnlyReader.test(table) ? id : markOnSharedQueue;
        }

        /** Empty if the table has another subscription's mark, and this one's channel is closed. */
        private Optional<ReaderClaim> claim(TableMetadata table) {
            String last = ReaderClaim.lastMark(table, queue);
            if (!isHarmless(last, table) && (isOnlyReader.test(table) || !last.isEmpty())) {
                if (!channelIsOpen.getAsBoolean()) {
                    return Optional.empty();
                }
                predecessors.put(table.uuid(), last);
            }
            return Optional.of(new ReaderClaim(queue, id, last, markIn(table)));
        }

        private boolean isHarmless(String mark, TableMetadata table) {
            return mark.startsWith(id) || mark.equals(predecessors.get(table.uuid()));
        }
    }
}
