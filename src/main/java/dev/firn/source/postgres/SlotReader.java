package dev.firn.source.postgres;

import dev.firn.runtime.concurrent.Backoff;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.storage.io.Failures;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a route's stream open, takes it back for tables that have let changes pass, and confirms what all tables have. Only
 * the route's thread calls it.
 */
final class SlotReader implements AutoCloseable {
    private static final String SLOT_IN_USE = "55006";
    private static final Duration MAX_READING = Duration.ofMillis(50);
    private static final Duration MAX_START_DELAY = Duration.ofSeconds(5);
    private static final Duration SLOW_CONFIRMATION = Duration.ofMinutes(1);
    private static final long PROMPT_CONFIRMATION_BYTES = 256 << 10;

    private final PostgresContext context;
    private final Ticker ticker;
    private final String slot;
    private final Publication publication;
    private final Followers followers;
    private final Backoff connectBackoff;
    private final long startNanos;
    private @Nullable ChangeStream stream;
    // Where the stream begins while there is none.
    private long fromLsn;
    // Where the stream was, and when, as it was last taken back. The position is 0 once it is there again.
    private long returnLsn;
    private long rewoundNanos;
    private long nextRewindNanos;
    // The last ledger that is known to be written, and the last that may be.
    private SlotLedger written;
    private SlotLedger sent;
    private CompletableFuture<?> writing = CompletableFuture.completedFuture(true);
    private long sentNanos;
    private @Nullable String problem;

    SlotReader(PostgresContext context, String slot, Publication publication, SlotLedger ledger, Followers followers) {
        this.context = context;
        this.ticker = context.ticker();
        this.slot = slot;
        this.publication = publication;
        this.followers = followers;
        this.connectBackoff = new Backoff(ticker);
        this.written = ledger;
        this.sent = ledger;
        this.fromLsn = ledger.confirmedLsn();
        this.startNanos = ticker.nanos();
        this.sentNanos = startNanos;
        this.nextRewindNanos = startNanos;
    }

    /** Names the log that a stream would come from. A failover or a restore begins a new timeline. */
    static String logOf(SourceConnection replication, Publication publication) throws SQLException {
        return replication.one(
                "IDENTIFY_SYSTEM",
                row -> row.getString("systemid") + "." + row.getString("timeline") + "." + publication.oid);
    }

    long readLsn() {
        return stream == null ? fromLsn : stream.readLsn();
    }

    /** The coverage of a table that is followed from now on. */
    Coverage coverageOfNew() {
        return new Coverage(
                LogPosition.at(readLsn()), readLsn(), stream == null ? LogPosition.at(fromLsn) : stream.frontier());
    }

    /** When the last transaction that was read has committed, or 0. */
    long committedMicros() {
        return stream == null ? 0 : stream.committedMicros();
    }

    /** The furthest that this route can have confirmed. */
    long promisedLsn() {
        return sent.confirmedLsn();
    }

    /** What holds up the stream or its confirmation. */
    Optional<String> problem() {
        return Optional.ofNullable(problem)
                .or(() -> Optional.ofNullable(Futures.failureOf(writing)).map(Failures::publicMessage));
    }

    /** Reads for a short while, and returns whether more may be waiting. */
    boolean step(ChangeStream.Handler handler) throws SQLException {
        rewindIfDue();
        ChangeStream open = stream != null ? stream : connect();
        writeLedgerIfDue();
        if (open == null) {
            return false;
        }
        open.confirm(written.confirmedLsn());
        long sinceNanos = ticker.nanos();
        while (!followers.isFull() && open.read(handler)) {
            if (ticker.hasElapsed(sinceNanos, MAX_READING)) {
                return true;
            }
        }
        return false;
    }

    @Override
    public void close() {
        if (stream != null) {
            stream.close();
            stream = null;
        }
    }

    /** A table that fails again and again must not starve the others, so at most half of the time goes to reading again. */
    private void rewindIfDue() {
        long nowNanos = ticker.nanos();
        if (returnLsn != 0 && readLsn() >= returnLsn) {
            returnLsn = 0;
            nextRewindNanos = nowNanos + (nowNanos - rewoundNanos);
        }
        OptionalLong wanted = followers.rewindLsn();
        if (wanted.isPresent() && returnLsn == 0 && nowNanos - nextRewindNanos >= 0) {
            returnLsn = readLsn();
            rewoundNanos = nowNanos;
            fromLsn = Math.min(wanted.getAsLong(), returnLsn);
            close();
            followers.streamBeganAt(fromLsn);
        }
    }

    private @Nullable ChangeStream connect() throws SQLException {
        // A table that is not ready for its first changes would have the stream taken back.
        boolean areReady = followers.all().stream().allMatch(Follower::isLocated)
                || ticker.hasElapsed(startNanos, MAX_START_DELAY);
        if (!areReady || !connectBackoff.isOver()) {
            return null;
        }
        SourceConnection connection = SourceConnection.forReplication(context.route());
        try {
            if (!logOf(connection, publication).equals(written.log())) {
                throw new IllegalStateException(
                        "Cannot go on with this connection, as the url now leads to another server");
            }
            stream = new ChangeStream(connection, slot, publication.name, fromLsn, context);
            connectBackoff.reset();
            problem = null;
        } catch (SQLException | RuntimeException e) {
            connection.close();
            if (!(e instanceof SQLException refusal && SLOT_IN_USE.equals(refusal.getSQLState()))) {
                throw e;
            }
            // The server takes a moment to notice that the last reader has gone.
            connectBackoff.failed();
            problem = connectBackoff.remainingNanos() < TimeUnit.SECONDS.toNanos(1)
                    ? null
                    : "Cannot read the slot %s while another connection does: stop that reader, or give the route another slot"
                            .formatted(slot);
        }
        return stream;
    }

    private void writeLedgerIfDue() {
        if (!writing.isDone()) {
            return;
        }
        written = writing.isCompletedExceptionally() ? written : sent;
        if (!ticker.hasElapsed(sentNanos, context.checkInterval())) {
            return;
        }
        SlotLedger next = sent.with(Math.max(sent.confirmedLsn(), followers.coveredLsn()), followers.ledgerEntries());
        long gainedBytes = next.confirmedLsn() - written.confirmedLsn();
        if (gainedBytes >= PROMPT_CONFIRMATION_BYTES
                || !next.hasStatesOf(written)
                || (gainedBytes > 0 && ticker.hasElapsed(sentNanos, SLOW_CONFIRMATION))) {
            sent = next;
            sentNanos = ticker.nanos();
            writing = CompletableFuture.runAsync(() -> next.write(context, slot), context.lookups());
        }
    }
}
