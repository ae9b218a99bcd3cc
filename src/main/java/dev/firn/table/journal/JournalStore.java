package dev.firn.table.journal;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.catalog.Sql;
import dev.firn.table.catalog.SqlDatabase;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;
import org.apache.iceberg.exceptions.CommitFailedException;

/** The journal's SQL tables: which tables it knows, and what waits for each. Thread-safe. */
public final class JournalStore {
    private final SqlDatabase database;
    private final String catalog;
    private final String id;
    private final String now;
    private final EntryWriter writer;
    private final RoundStore rounds;

    /** Creates the SQL tables if need be. Journals of several catalogs may share them. */
    public JournalStore(SqlDatabase database, String catalog) {
        this.database = database;
        this.catalog = catalog;
        this.id = JournalSchema.open(database);
        this.now = JournalSchema.now(database);
        this.writer = new EntryWriter(database);
        this.rounds = new RoundStore(database);
    }

    /** Tells this journal from any other that a table has been fed from. */
    public String id() {
        return id;
    }

    public EntryWriter writer() {
        return writer;
    }

    public RoundStore rounds() {
        return rounds;
    }

    /** Makes this process one of the replicas that share the catalog's tables, as {@link SqlHolders} describes. */
    public TableHolders join(String seat, Ticker ticker) {
        return join(TableHolders.newReplicaName(), seat, ticker);
    }

    /** With names of their own, tests spread tables in a way that repeats. */
    public TableHolders join(String replica, String seat, Ticker ticker) {
        return new SqlHolders(database, catalog, replica, seat, ticker);
    }

    public SqlForwards forwards(TableHolders holders, Ticker ticker, SqlForwards.Waiter waiter) {
        return new SqlForwards(database, holders, ticker, waiter);
    }

    /** Whether the database is a server, through which replicas on several machines can share work. */
    public boolean isShared() {
        return !database.isSqlite();
    }

    public Optional<JournalTable> find(String uuid) {
        return database.read(connection -> find(new Sql(connection), uuid));
    }

    /** Adds a table, unless the journal has it. Its first round is one that the table has no part of. */
    public void register(String uuid, TableName name, JournalPosition position) {
        database.transaction(connection -> {
            Sql sql = new Sql(connection);
            int added = sql.update(
                    "INSERT INTO firn_journal_tables (table_uuid, catalog_name, table_name, round) VALUES (?, ?, ?, ?)"
                            + " ON CONFLICT DO NOTHING",
                    uuid,
                    catalog,
                    name.toString(),
                    position.round() + 1);
            if (added > 0 && position.highestId() > 0) {
                JournalSchema.skipIdsThrough(sql, database.isSqlite(), position.highestId());
            }
            return added;
        });
    }

    public void rename(String uuid, TableName name) {
        update(
                "UPDATE firn_journal_tables SET catalog_name = ?, table_name = ? WHERE table_uuid = ?",
                catalog,
                name.toString(),
                uuid);
    }

    /** Forgets a table that was dropped, with whatever waits for it. */
    public void discard(String uuid) {
        database.transaction(connection -> {
            Sql sql = new Sql(connection);
            sql.update("DELETE FROM firn_journal_tables WHERE table_uuid = ?", uuid);
            // This also deletes an entry that PostgreSQL let in while an earlier table was being discarded.
            for (String table : List.of("firn_journal_entries", "firn_journal_keys")) {
                sql.update("DELETE FROM " + table
                        + " WHERE table_uuid NOT IN (SELECT table_uuid FROM firn_journal_tables)");
            }
            return true;
        });
    }

    /** Gives the body of each entry that has staged files, for the tables of any catalog. It holds one body at a time. */
    public void forEachEntryWithFiles(Consumer<byte[]> action) {
        // An entry's size counts its staged files, and so is that of its body if it has none.
        List<Object[]> found = database.read(connection -> new Sql(connection)
                .query("SELECT table_uuid, id FROM firn_journal_entries WHERE bytes <> length(body)", row ->
                        new Object[] {row.getString(1), row.getLong(2)}));
        for (Object[] uuidAndId : found) {
            database.read(connection -> new Sql(connection)
                            .query(
                                    "SELECT body FROM firn_journal_entries WHERE table_uuid = ? AND id = ?",
                                    row -> row.getBytes(1),
                                    uuidAndId))
                    .forEach(action);
        }
    }

    /**
     * In SQLite, leaves nothing of deleted entries in the database's files. Its {@code secure_delete} would not do, as it misses
     * the copies that stay behind when rows move from one page to another. Writers wait while the live rows are copied.
     */
    public void scrub() {
        if (!database.isSqlite()) {
            return;
        }
        // Neither statement can run in a transaction, and both may be repeated.
        boolean isBlocked = database.read(connection -> {
            Sql sql = new Sql(connection);
            sql.update("VACUUM");
            return sql.query("PRAGMA wal_checkpoint(TRUNCATE)", row -> row.getBoolean(1))
                    .get(0);
        });
        if (isBlocked) {
            throw new CommitFailedException(
                    "Cannot empty the write-ahead log of the journal's database, as another program is reading it");
        }
    }

    /** The id of the table's newest entry, if any waits. */
    public OptionalLong newestId(String uuid) {
        return database.read(connection -> new Sql(connection)
                        .query(
                                "SELECT id FROM firn_journal_entries WHERE table_uuid = ? ORDER BY id DESC LIMIT 1",
                                row -> row.getLong(1),
                                uuid)
                        .stream()
                        .mapToLong(Long::longValue)
                        .findFirst());
    }

    /** Whether the table has an entry with this id or a lower one. */
    public boolean hasEntryThrough(String uuid, long entryId) {
        return database.read(connection -> !new Sql(connection)
                .query(
                        "SELECT 1 FROM firn_journal_entries WHERE table_uuid = ? AND id <= ? LIMIT 1",
                        row -> true,
                        uuid,
                        entryId)
                .isEmpty());
    }

    /** All tables of this catalog that have entries, in one query. */
    public List<Backlog> backlogs() {
        return backlogs("", catalog);
    }

    public Optional<Backlog> backlog(String uuid) {
        return backlogs("WHERE table_uuid = ?", uuid, catalog).stream().findFirst();
    }

    static Optional<JournalTable> find(Sql sql, String uuid) throws SQLException {
        return sql
                .query(
                        "SELECT table_name, round, sealed IS NOT NULL FROM firn_journal_tables WHERE table_uuid = ?",
                        row -> new JournalTable(
                                uuid, TableName.parse(row.getString(1)), row.getLong(2), row.getBoolean(3)),
                        uuid)
                .stream()
                .findFirst();
    }

    private List<Backlog> backlogs(String ofEntries, Object... parameters) {
        String query = """
                SELECT t.table_uuid, t.table_name, e.records, e.bytes, e.oldest, %s
                FROM (SELECT table_uuid, sum(records) AS records, sum(bytes) AS bytes, min(created_millis) AS oldest
                      FROM firn_journal_entries %s GROUP BY table_uuid) AS e
                JOIN firn_journal_tables AS t ON t.table_uuid = e.table_uuid WHERE t.catalog_name = ?""".formatted(now, ofEntries);
        return database.read(connection -> new Sql(connection)
                .query(
                        query,
                        row -> {
                            long nowMillis = row.getLong(6);
                            return new Backlog(
                                    row.getString(1),
                                    TableName.parse(row.getString(2)),
                                    row.getLong(3),
                                    row.getLong(4),
                                    Instant.ofEpochMilli(row.getLong(5)),
                                    // A clock that has jumped back must not keep entries waiting.
                                    Duration.ofMillis(Math.abs(nowMillis - row.getLong(5))));
                        },
                        parameters));
    }

    private void update(String sql, Object... parameters) {
        database.transaction(connection -> new Sql(connection).update(sql, parameters));
    }
}
