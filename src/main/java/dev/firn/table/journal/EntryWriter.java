package dev.firn.table.journal;

import dev.firn.runtime.concurrent.Futures;
import dev.firn.table.catalog.Sql;
import dev.firn.table.catalog.SqlDatabase;
import dev.firn.table.dedup.CommitRequirements.Keyed;
import dev.firn.table.dedup.IdempotencyKey;
import dev.firn.table.dedup.Receipt;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.jspecify.annotations.Nullable;

/**
 * Inserts entries. One transaction takes all that wait, for all tables, so they share one sync of the database. It has no
 * timer, and locks no row that other replicas' inserts need unless two have the same idempotency key.
 */
public final class EntryWriter {
    static final String DELETE_KEY = "DELETE FROM firn_journal_keys WHERE table_uuid = ? AND high = ? AND low = ?";

    private static final int MAX_ENTRIES_IN_TRANSACTION = 256;

    /** What became of an entry. */
    public sealed interface Result {
        /**
         * Its batches are durable, except for those whose keys the journal had already.
         *
         * @param duplicates those batches' first answers, by their indexes. These receipts name no snapshot
         */
        record Written(Map<Integer, Receipt> duplicates) implements Result {}

        /** Nothing is stored, as the table's row has changed. A round may have turned one of these keys into a receipt. */
        record RowChanged() implements Result {}
    }

    private record Waiting(NewEntry entry, CompletableFuture<Result> result) {}

    /** The key of one batch of a waiting entry. */
    private record Claim(int entry, int batch, String uuid, Keyed keyed) {
        Object[] name() {
            return new Object[] {uuid, keyed.key().high(), keyed.key().low()};
        }
    }

    private record RoundState(long number, boolean isSealed) {
        /** Only a restore undoes a seal. The database would then give out ids that the table already counts as its own. */
        boolean continues(JournalTable known) {
            return number == known.round() && (isSealed || !known.isSealed());
        }
    }

    private final SqlDatabase database;
    private final String insert;
    // An expression by which each transaction waits for the end of this writer's earlier ones.
    private final String takeOwnLock;
    private volatile boolean mayStillCommit;
    private final Queue<Waiting> waiting = new ConcurrentLinkedQueue<>();
    // Fair, so that threads whose entries are written leave before the next transaction begins.
    private final Lock turn = new ReentrantLock(true);

    EntryWriter(SqlDatabase database) {
        this.database = database;
        this.takeOwnLock = database.isSqlite()
                ? "1"
                : "pg_advisory_xact_lock(%d)".formatted(UUID.randomUUID().getMostSignificantBits());
        this.insert = "INSERT INTO firn_journal_entries (table_uuid, created_millis, records, bytes, keys, body)"
                + " VALUES (?, %s, ?, ?, ?, ?)".formatted(JournalSchema.now(database));
    }

    /** Returns once the entry is durable. It fails as {@link SqlDatabase#transaction} does. */
    public Result write(NewEntry entry) {
        CompletableFuture<Result> result = new CompletableFuture<>();
        waiting.add(new Waiting(entry, result));
        turn.lock();
        try {
            while (!result.isDone()) {
                writeWaiting();
            }
        } finally {
            turn.unlock();
        }
        if (Futures.failureOf(result) instanceof RuntimeException failure) {
            throw failure;
        }
        return result.join();
    }

    /**
     * Returns once no transaction of this writer whose outcome was unknown can still commit. Its sender may send the same records
     * another way, and must then find them if they are stored.
     */
    public void awaitUnknownOutcomes() {
        if (mayStillCommit) {
            turn.lock();
            try {
                // A server goes on with a COMMIT whose client has gone, as when it waits for its standby.
                database.transaction(connection -> new Sql(connection).query("SELECT " + takeOwnLock, row -> true));
                mayStillCommit = false;
            } finally {
                turn.unlock();
            }
        }
    }

    private void writeWaiting() {
        List<Waiting> taken = new ArrayList<>();
        while (taken.size() < MAX_ENTRIES_IN_TRANSACTION && !waiting.isEmpty()) {
            taken.add(waiting.remove());
        }
        try {
            List<NewEntry> entries = taken.stream().map(Waiting::entry).toList();
            List<Result> results = database.transaction(connection -> insert(new Sql(connection), entries));
            for (int i = 0; i < taken.size(); i++) {
                taken.get(i).result().complete(results.get(i));
            }
        } catch (RuntimeException | Error e) {
            mayStillCommit |= e instanceof CommitStateUnknownException;
            taken.forEach(each -> each.result().completeExceptionally(e));
        }
    }

    private List<Result> insert(Sql sql, List<NewEntry> entries) throws SQLException {
        List<Claim> claims = claimsOf(entries);
        // Not VALUES: with reWriteBatchedInserts, PostgreSQL's driver merges those and cannot say which keys were new.
        int[] inserted = sql.updateEach(
                "INSERT INTO firn_journal_keys SELECT ?, ?, ?, ?, ?, ? WHERE true ON CONFLICT DO NOTHING",
                claims.stream().map(EntryWriter::keyRow).toList());
        Map<Integer, Map<Integer, Receipt>> duplicates = new HashMap<>();
        Set<Integer> lostKeys = new HashSet<>();
        for (int i = 0; i < inserted.length; i++) {
            Claim claim = claims.get(i);
            if (inserted[i] == 0) {
                firstAnswer(sql, claim)
                        .ifPresentOrElse(
                                first -> duplicates
                                        .computeIfAbsent(claim.entry(), entry -> new HashMap<>())
                                        .put(claim.batch(), first),
                                () -> lostKeys.add(claim.entry()));
            }
        }
        // Only now, so that a round which deleted one of these keys before its insert is sure to be noticed.
        Map<String, RoundState> rounds = roundsOf(sql, entries);
        List<Result> results = new ArrayList<>();
        List<Object[]> rows = new ArrayList<>();
        for (int index = 0; index < entries.size(); index++) {
            NewEntry entry = entries.get(index);
            RoundState round = rounds.get(entry.table().uuid());
            if (!lostKeys.contains(index) && round != null && round.continues(entry.table())) {
                Map<Integer, Receipt> repeated = duplicates.getOrDefault(index, Map.of());
                entryRow(entry, repeated).ifPresent(rows::add);
                results.add(new Result.Written(repeated));
            } else {
                results.add(new Result.RowChanged());
            }
        }
        List<Object[]> unused = new ArrayList<>();
        for (int i = 0; i < inserted.length; i++) {
            if (inserted[i] > 0 && results.get(claims.get(i).entry()) instanceof Result.RowChanged) {
                unused.add(claims.get(i).name());
            }
        }
        sql.updateEach(DELETE_KEY, unused);
        sql.updateEach(insert, rows);
        return results;
    }

    /** Sorted, so that two replicas with the same keys cannot deadlock. Of equal keys, the first batch's stays first. */
    private static List<Claim> claimsOf(List<NewEntry> entries) {
        List<Claim> claims = new ArrayList<>();
        for (int entry = 0; entry < entries.size(); entry++) {
            List<NewEntry.Batch> batches = entries.get(entry).batches();
            for (int batch = 0; batch < batches.size(); batch++) {
                Keyed keyed = batches.get(batch).key();
                if (keyed != null) {
                    claims.add(
                            new Claim(entry, batch, entries.get(entry).table().uuid(), keyed));
                }
            }
        }
        claims.sort(Comparator.comparing(Claim::uuid)
                .thenComparingLong(claim -> claim.keyed().key().high()));
        return claims;
    }

    private static Object[] keyRow(Claim claim) {
        IdempotencyKey key = claim.keyed().key();
        return new Object[] {
            claim.uuid(),
            key.high(),
            key.low(),
            key.body(),
            claim.keyed().accepted(),
            claim.keyed().rejected()
        };
    }

    /** Empty if a round has just deleted the key. */
    private static Optional<Receipt> firstAnswer(Sql sql, Claim claim) throws SQLException {
        IdempotencyKey key = claim.keyed().key();
        return sql
                .query(
                        "SELECT body, accepted, rejected FROM firn_journal_keys WHERE table_uuid = ? AND high = ? AND low = ?",
                        row -> new Receipt(
                                new IdempotencyKey(key.high(), key.low(), row.getLong(1)),
                                row.getInt(2),
                                row.getInt(3),
                                0,
                                0,
                                0),
                        claim.name())
                .stream()
                .findFirst();
    }

    private Map<String, RoundState> roundsOf(Sql sql, List<NewEntry> entries) throws SQLException {
        Object[] uuids = entries.stream().map(entry -> entry.table().uuid()).toArray();
        Map<String, RoundState> rounds = new HashMap<>();
        sql.query(
                        "SELECT table_uuid, round, sealed IS NOT NULL, " + takeOwnLock
                                + " FROM firn_journal_tables WHERE table_uuid IN (?" + ",?".repeat(uuids.length - 1)
                                + ")",
                        row -> Map.entry(row.getString(1), new RoundState(row.getLong(2), row.getBoolean(3))),
                        uuids)
                .forEach(round -> rounds.put(round.getKey(), round.getValue()));
        return rounds;
    }

    private static Optional<Object[]> entryRow(NewEntry entry, Map<Integer, Receipt> duplicates) {
        if (duplicates.size() == entry.batches().size()) {
            return Optional.empty();
        }
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        ByteArrayOutputStream keys = new ByteArrayOutputStream();
        body.writeBytes(entry.header());
        long records = 0;
        long stagedBytes = 0;
        for (int index = 0; index < entry.batches().size(); index++) {
            NewEntry.Batch batch = entry.batches().get(index);
            if (!duplicates.containsKey(index)) {
                body.writeBytes(batch.body());
                keys.writeBytes(halves(batch.key()));
                records += batch.records();
                stagedBytes += batch.stagedBytes();
            }
        }
        return Optional.of(new Object[] {
            entry.table().uuid(), records, body.size() + stagedBytes, keys.toByteArray(), body.toByteArray()
        });
    }

    private static byte[] halves(@Nullable Keyed keyed) {
        return keyed == null
                ? new byte[0]
                : ByteBuffer.allocate(2 * Long.BYTES)
                        .putLong(keyed.key().high())
                        .putLong(keyed.key().low())
                        .array();
    }
}
