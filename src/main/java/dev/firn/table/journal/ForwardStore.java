package dev.firn.table.journal;

import dev.firn.model.table.TableName;
import dev.firn.table.catalog.Sql;
import dev.firn.table.catalog.SqlDatabase;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The rows in which requests wait for a holder, and replies for their senders. Nothing that must last is stored here. */
record ForwardStore(SqlDatabase database) {
    private static final String OF_REQUEST = " WHERE sender = ? AND table_name = ? AND token = ?";

    /** Names one request. */
    record RequestId(String sender, TableName table, String token) {
        Object[] parameters(Object... first) {
            return Stream.concat(Arrays.stream(first), Stream.of(sender, table.toString(), token))
                    .toArray();
        }
    }

    /** How far a request has come. */
    record Listed(RequestId id, boolean isTaken, boolean hasReply) {}

    /** A request as it was when its sender deleted it. */
    @SuppressWarnings("ArrayRecordComponent") // Nothing compares these or changes the array.
    record Withdrawn(boolean isTaken, byte @Nullable [] reply) {}

    /** Replaces any earlier request of this sender for the table, which is then no longer awaited. */
    void insert(RequestId id, String holder, byte[] request) {
        update("""
                INSERT INTO firn_journal_forwards (holder, request, sender, table_name, token, created_millis, is_taken)
                VALUES (?, ?, ?, ?, ?, %s, false)
                ON CONFLICT (sender, table_name) DO UPDATE SET holder = excluded.holder, request = excluded.request,
                  token = excluded.token, created_millis = excluded.created_millis, is_taken = false, reply = NULL""".formatted(JournalSchema.now(database)), id.parameters(holder, request));
    }

    /** The requests that this replica has sent, and those that it has yet to answer, oldest first. */
    List<Listed> list(String replica) {
        return database.read(connection -> new Sql(connection)
                .query(
                        "SELECT sender, table_name, token, is_taken, reply IS NOT NULL FROM firn_journal_forwards"
                                + " WHERE sender = ? OR (holder = ? AND reply IS NULL) ORDER BY created_millis",
                        row -> new Listed(
                                new RequestId(row.getString(1), TableName.parse(row.getString(2)), row.getString(3)),
                                row.getBoolean(4),
                                row.getBoolean(5)),
                        replica,
                        replica));
    }

    /** Empty if the request is answered or withdrawn. After a failure it may be called again. */
    Optional<byte[]> take(RequestId id) {
        return database
                .transaction(connection -> new Sql(connection)
                        .query(
                                "UPDATE firn_journal_forwards SET is_taken = true" + OF_REQUEST
                                        + " AND reply IS NULL RETURNING request",
                                row -> row.getBytes(1),
                                id.parameters()))
                .stream()
                .findFirst();
    }

    boolean exists(RequestId id) {
        return !database.read(connection -> new Sql(connection)
                        .query("SELECT 1 FROM firn_journal_forwards" + OF_REQUEST, row -> true, id.parameters()))
                .isEmpty();
    }

    void reply(RequestId id, byte[] reply) {
        update("UPDATE firn_journal_forwards SET request = NULL, reply = ?" + OF_REQUEST, id.parameters((Object)
                reply));
    }

    /** Empty if the row is gone, so that nothing is known of the request. */
    Optional<Withdrawn> withdraw(RequestId id) {
        return database
                .transaction(connection -> new Sql(connection)
                        .query(
                                "DELETE FROM firn_journal_forwards" + OF_REQUEST + " RETURNING is_taken, reply",
                                row -> new Withdrawn(row.getBoolean(1), row.getBytes(2)),
                                id.parameters()))
                .stream()
                .findFirst();
    }

    /** A sender that has only stalled for a moment still finds its reply. */
    void deleteThoseOfDeadSenders(Duration minAge) {
        update("""
                DELETE FROM firn_journal_forwards WHERE created_millis < %s - ?
                  AND sender NOT IN (SELECT replica FROM firn_journal_replicas WHERE lease_end_millis > %1$s)""".formatted(JournalSchema.now(database)), minAge.toMillis());
    }

    private void update(String sql, Object... parameters) {
        database.transaction(connection -> new Sql(connection).update(sql, parameters));
    }
}
