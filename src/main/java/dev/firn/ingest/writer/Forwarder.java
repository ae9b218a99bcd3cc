package dev.firn.ingest.writer;

import dev.firn.ingest.writer.ForwardReply.Kind;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.PrewrittenFiles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has a table's holder commit for this replica, so that replicas do not race for the table, and only one needs its key index.
 * Whenever the holder cannot, this replica commits by itself, which is always correct.
 */
final class Forwarder {
    private static final Logger LOG = LoggerFactory.getLogger(Forwarder.class);
    private static final Duration PAUSE = Duration.ofMillis(100);
    private static final int MAX_TRIES = 20;

    private final WriterService service;
    private final OpenTable table;
    private volatile boolean commitsItself;

    Forwarder(WriterService service, OpenTable table) {
        this.service = service;
        this.table = table;
    }

    /** Whether the last commit was made here although the table has another holder, so that the next may be too. */
    boolean commitsItself() {
        return commitsItself;
    }

    /** The holder's reply once it has committed what the journal holds, and otherwise nothing. */
    Optional<ForwardReply> flush() {
        try {
            return send(ForwardRequest.FLUSH, List.of());
        } catch (CommitStateUnknownException e) {
            LOG.debug("Cannot tell whether the holder of {} has flushed it, which may be done again", table.name(), e);
            return send(ForwardRequest.FLUSH, List.of());
        }
    }

    /**
     * The holder's reply once it has validated the group, and otherwise nothing: no write is then stored.
     *
     * @throws CommitStateUnknownException if the holder may have committed the group
     */
    Optional<ForwardReply> commit(CommitGroup group, ForwardRequest.Terms terms) {
        Optional<OutgoingGroup> sendable = OutgoingGroup.of(group, table);
        if (sendable.isEmpty()) {
            commitsItself = true;
            return Optional.empty();
        }
        try (OutgoingGroup outgoing = sendable.get()) {
            Optional<ForwardReply> reply = send(outgoing.toRequest(terms), outgoing.dataFiles());
            reply.ifPresent(validated -> group.markStored(validated.validations()));
            outgoing.keepCommittedFiles();
            return reply;
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot stage records for " + table.name(), e);
        }
    }

    private boolean isHeldElsewhere() {
        service.holders.assign(List.of(table.name()));
        return service.holders.isHeldElsewhere(table.name());
    }

    private Optional<ForwardReply> send(ForwardRequest request, List<PrewrittenFiles> files) {
        long startNanos = service.ticker.nanos();
        for (int tries = 0; tries < MAX_TRIES && isHeldElsewhere(); tries++) {
            ForwardReply reply = PrewrittenFiles.handOver(files, () -> sendOnce(request));
            commitsItself = reply.kind() == Kind.DECLINED;
            if (reply.kind() == Kind.VALIDATED) {
                return Optional.of(reply);
            } else if (reply.kind() == Kind.NO_MEMORY) {
                throw new BudgetFullException();
            } else if (commitsItself
                    || service.ticker.hasElapsed(
                            startNanos, service.settings.timeout().dividedBy(2))) {
                break;
            }
            pause();
        }
        return Optional.empty();
    }

    private ForwardReply sendOnce(ForwardRequest request) {
        ForwardReply reply = service.forwards
                .send(table.name(), request.toBytes())
                .map(ForwardReply::parse)
                .orElseGet(() -> ForwardReply.of(Kind.MOVING));
        if (reply.kind() == Kind.UNKNOWN) {
            throw new CommitStateUnknownException(
                    new IOException("Cannot confirm a commit that the holder of %s has made".formatted(table.name())));
        }
        return reply;
    }

    private void pause() {
        try {
            service.ticker.sleep(PAUSE.toNanos());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new CommitFailedException(e, "Cannot commit to %s, as Firn is stopping", table.name());
        }
    }
}
