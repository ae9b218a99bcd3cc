package dev.firn.source.postgres;

import dev.firn.runtime.concurrent.Ticker;
import java.io.EOFException;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

/** Reads a slot's transactions through pgoutput, in the order of their commits, and tells the server what it may discard. */
final class ChangeStream implements AutoCloseable {
    private static final long POSTGRES_EPOCH_MICROS = 946_684_800_000_000L;
    private static final Duration STATUS_INTERVAL = Duration.ofSeconds(5);
    // The server answers each status within half of its wal_sender_timeout, however large a transaction is.
    private static final Duration MAX_SILENCE = Duration.ofMinutes(2);
    private static final int HEADER_BYTES = 25;
    private static final int STATUS_BYTES = 34;

    /** Gets what the stream reads. */
    interface Handler {
        /** The table may have been altered just before its next change. */
        void described(Relation relation, long commitLsn) throws SQLException;

        void changed(SentChange change) throws SQLException;

        void committed(long commitLsn, long endLsn);
    }

    private final SourceConnection connection;
    private final CopyMessages messages;
    private final Ticker ticker;
    private final Map<Long, Relation> relations = new HashMap<>();
    // The place of each table's next change in the open transaction.
    private final Map<Long, LogPosition> places = new HashMap<>();
    private final SentRow former = new SentRow();
    private final SentRow row = new SentRow();
    // Before its first change, a partition is described just after its table. This is 0 once a change has followed.
    private long lastDescribed;
    private long readLsn;
    // 0 between transactions.
    private long commitLsn;
    private long committedMicros;
    private long confirmedLsn;
    private long statusNanos;
    private long heardNanos;

    /** Takes over a replication connection, and begins with the transactions that commit from this position on. */
    ChangeStream(SourceConnection connection, String slot, String publication, long fromLsn, PostgresContext context)
            throws SQLException {
        this.connection = connection;
        this.ticker = context.ticker();
        this.readLsn = fromLsn;
        this.heardNanos = ticker.nanos();
        this.statusNanos = heardNanos;
        String start = "START_REPLICATION SLOT %s LOGICAL %s (proto_version '1', publication_names '%s')"
                .formatted(
                        SourceConnection.quoted(slot), LogPosition.text(fromLsn), SourceConnection.quoted(publication));
        this.messages =
                new CopyMessages(connection, connection.driver().getCopyAPI().copyDual(start), context.maxRowBytes());
    }

    /** Every transaction that has committed before this position has been read whole. */
    long readLsn() {
        return readLsn;
    }

    /** A position after every change that has been read. */
    LogPosition frontier() {
        return LogPosition.at(commitLsn == 0 ? readLsn : commitLsn + 1);
    }

    /** When the transaction that was read last has committed, or 0. */
    long committedMicros() {
        return committedMicros;
    }

    /** Reads one message if one has come, and returns whether it had. */
    boolean read(Handler handler) throws SQLException {
        if (!messages.isPending()) {
            if (ticker.hasElapsed(heardNanos, MAX_SILENCE)) {
                throw new SQLException("The server has stopped answering", "08006", new SocketTimeoutException());
            }
            return false;
        }
        if (!messages.next()) {
            throw new SQLException("The server has ended the stream", "08006", new EOFException());
        }
        heardNanos = ticker.nanos();
        ByteBuffer message = ByteBuffer.wrap(messages.bytes());
        if (message.get() == 'w') {
            readOutput(message.position(HEADER_BYTES), handler);
        } else {
            long sentLsn = message.getLong();
            readLsn = commitLsn == 0 ? Math.max(readLsn, sentLsn) : readLsn;
        }
        return true;
    }

    /** The server may discard the transactions that have committed before this position. */
    void confirm(long lsn) throws SQLException {
        boolean isNews = lsn > confirmedLsn;
        confirmedLsn = Math.max(confirmedLsn, lsn);
        if (isNews || ticker.hasElapsed(statusNanos, STATUS_INTERVAL)) {
            statusNanos = ticker.nanos();
            messages.send(ByteBuffer.allocate(STATUS_BYTES)
                    .put((byte) 'r')
                    .putLong(readLsn)
                    .putLong(confirmedLsn)
                    .putLong(confirmedLsn)
                    .putLong(ticker.millis() * 1000 - POSTGRES_EPOCH_MICROS)
                    .put((byte) 1)
                    .array());
        }
    }

    @Override
    public void close() {
        connection.close();
    }

    private void readOutput(ByteBuffer message, Handler handler) throws SQLException {
        switch (message.get()) {
            case 'B' -> {
                commitLsn = message.getLong();
                committedMicros = message.getLong() + POSTGRES_EPOCH_MICROS;
            }
            case 'C' -> {
                // Its flags, and then the position that Begin has given.
                readLsn = Math.max(readLsn, message.getLong(message.position() + 1 + Long.BYTES));
                handler.committed(commitLsn, readLsn);
                commitLsn = 0;
                places.clear();
            }
            case 'R' -> {
                Relation relation = Relation.read(message);
                relations.put(relation.oid(), relation);
                lastDescribed = relation.oid();
                handler.described(relation, commitLsn);
            }
            case 'I' -> readRows(SentChange.Kind.INSERT, message, handler);
            case 'U' -> readRows(SentChange.Kind.UPDATE, message, handler);
            case 'D' -> readRows(SentChange.Kind.DELETE, message, handler);
            case 'T' -> readTruncate(message, handler);
            default -> {
                // Origins and the names of types are of no use here.
            }
        }
    }

    private void readRows(SentChange.Kind kind, ByteBuffer message, Handler handler) throws SQLException {
        long oid = Integer.toUnsignedLong(message.getInt());
        former.clear();
        row.clear();
        if (messages.isOversized()) {
            deliver(SentChange.Kind.OVERSIZED, oid, handler);
            return;
        }
        while (message.position() < messages.length()) {
            (message.get() == 'N' ? row : former).read(message);
        }
        row.fillFrom(former);
        deliver(kind, oid, handler);
    }

    private void readTruncate(ByteBuffer message, Handler handler) throws SQLException {
        int tables = message.getInt();
        message.get();
        former.clear();
        row.clear();
        for (int table = 0; table < tables; table++) {
            deliver(SentChange.Kind.TRUNCATE, Integer.toUnsignedLong(message.getInt()), handler);
        }
    }

    private void deliver(SentChange.Kind kind, long oid, Handler handler) throws SQLException {
        LogPosition at = Objects.requireNonNullElseGet(places.get(oid), () -> LogPosition.at(commitLsn));
        places.put(oid, at.next());
        long partition = kind == SentChange.Kind.TRUNCATE || lastDescribed == oid ? 0 : lastDescribed;
        lastDescribed = 0;
        handler.changed(new SentChange(
                kind, Objects.requireNonNull(relations.get(oid)), partition, former, row, at, committedMicros));
    }
}
