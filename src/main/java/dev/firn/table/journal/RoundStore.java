package dev.firn.table.journal;

import dev.firn.table.catalog.Sql;
import dev.firn.table.catalog.SqlDatabase;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import org.apache.iceberg.exceptions.NotFoundException;

/** Seals a table's entries into rounds, reads them, and deletes them once the table has them. Any replica may do each. */
public final class RoundStore {
    private static final int MAX_SEALED_ENTRIES = 200_000;
    private static final int IDS_IN_STATEMENT = 500;
    private static final int BYTES_IN_READ = 2 << 20;

    private final SqlDatabase database;

    RoundStore(SqlDatabase database) {
        this.database = database;
    }

    /** The table's sealed round. If it has none, this seals the entries that are visible now. Empty if there is no entry. */
    public Optional<Round> seal(String uuid) {
        return database.transaction(connection -> {
            Sql sql = new Sql(connection);
            Optional<JournalTable> table = JournalStore.find(sql, uuid);
            if (table.isPresent() && !table.get().isSealed()) {
                List<Long> ids = sql.query(
                        "SELECT id FROM firn_journal_entries WHERE table_uuid = ? ORDER BY id LIMIT "
                                + MAX_SEALED_ENTRIES,
                        row -> row.getLong(1),
                        uuid);
                if (!ids.isEmpty()) {
                    ByteBuffer sealed = ByteBuffer.allocate(Long.BYTES * ids.size());
                    ids.forEach(sealed::putLong);
                    // If the round has moved on since it was read, some of these ids may be committed already.
                    sql.update(
                            "UPDATE firn_journal_tables SET sealed = ? WHERE table_uuid = ? AND round = ? AND sealed IS NULL",
                            sealed.array(),
                            uuid,
                            table.get().round());
                }
            }
            return sql
                    .query(
                            "SELECT round, sealed FROM firn_journal_tables WHERE table_uuid = ? AND sealed IS NOT NULL",
                            row -> new Round(uuid, row.getLong(1), longs(row.getBytes(2))),
                            uuid)
                    .stream()
                    .findFirst();
        });
    }

    /**
     * The bodies of the round's entries from one index up to another, or of the first few that take about 2 MB.
     *
     * @throws NotFoundException if one is gone, as when another replica has finished the round
     */
    public List<byte[]> read(Round round, int from, int to) {
        long[] ids = Arrays.copyOfRange(round.ids(), from, Math.min(to, from + IDS_IN_STATEMENT));
        List<byte[]> bodies = database.read(connection -> {
            Sql sql = new Sql(connection);
            List<Long> sizes = sql.query(select("length(body)", ids), row -> row.getLong(1), round.tableUuid());
            if (sizes.size() < ids.length) {
                return List.of();
            }
            int count = 0;
            for (long bytes = 0; count < ids.length && bytes < BYTES_IN_READ; count++) {
                bytes += sizes.get(count);
            }
            List<byte[]> read =
                    sql.query(select("body", Arrays.copyOf(ids, count)), row -> row.getBytes(1), round.tableUuid());
            return read.size() == count ? read : List.of();
        });
        if (bodies.isEmpty()) {
            throw new NotFoundException("Cannot find entries of round %d in the journal's database", round.number());
        }
        return bodies;
    }

    /** Deletes a round that its table has, and lets the next be sealed. It does nothing if another replica was first. */
    public void finish(Round round) {
        database.transaction(connection -> {
            Sql sql = new Sql(connection);
            int moved = sql.update(
                    "UPDATE firn_journal_tables SET round = round + 1, sealed = NULL WHERE table_uuid = ? AND round = ?",
                    round.tableUuid(),
                    round.number());
            if (moved > 0) {
                delete(sql, round.tableUuid(), round.ids());
            }
            return moved;
        });
    }

    /**
     * Brings a restored database up to its table, by deleting the entries that the table already has. It does nothing if the
     * row has changed since it was read: it was then merely out of date.
     *
     * @param position read after the row, and {@linkplain JournalPosition#isAheadOf ahead of it}
     * @return whether the database had been restored
     */
    public boolean catchUp(JournalTable row, JournalPosition position) {
        return database.transaction(connection -> {
            Sql sql = new Sql(connection);
            int moved = sql.update(
                    "UPDATE firn_journal_tables SET round = ?, sealed = NULL WHERE table_uuid = ? AND round = ? AND sealed IS "
                            + (row.isSealed() ? "NOT NULL" : "NULL"),
                    position.round() + 1,
                    row.uuid(),
                    row.round());
            if (moved > 0) {
                JournalSchema.skipIdsThrough(sql, database.isSqlite(), position.highestId());
                List<Long> stored = sql.query(
                        "SELECT id FROM firn_journal_entries WHERE table_uuid = ? AND id <= ?",
                        found -> found.getLong(1),
                        row.uuid(),
                        position.highestId());
                delete(
                        sql,
                        row.uuid(),
                        stored.stream().mapToLong(Long::longValue).toArray());
            }
            return moved > 0;
        });
    }

    /** The keys go with their entries, as the table has their receipts by now. */
    private static void delete(Sql sql, String uuid, long[] ids) throws SQLException {
        for (int from = 0; from < ids.length; from += IDS_IN_STATEMENT) {
            long[] some = Arrays.copyOfRange(ids, from, Math.min(ids.length, from + IDS_IN_STATEMENT));
            List<Object[]> keys = new ArrayList<>();
            for (long[] halves : sql.query(
                    "DELETE FROM firn_journal_entries" + where(some) + " RETURNING keys",
                    row -> longs(row.getBytes(1)),
                    uuid)) {
                for (int high = 0; high < halves.length; high += 2) {
                    keys.add(new Object[] {uuid, halves[high], halves[high + 1]});
                }
            }
            sql.updateEach(EntryWriter.DELETE_KEY, keys);
        }
    }

    private static String select(String column, long[] ids) {
        return "SELECT " + column + " FROM firn_journal_entries" + where(ids) + " ORDER BY id";
    }

    private static String where(long[] ids) {
        return Arrays.stream(ids)
                .mapToObj(Long::toString)
                .collect(Collectors.joining(",", " WHERE table_uuid = ? AND id IN (", ")"));
    }

    private static long[] longs(byte[] bytes) {
        long[] values = new long[bytes.length / Long.BYTES];
        ByteBuffer.wrap(bytes).asLongBuffer().get(values);
        return values;
    }
}
