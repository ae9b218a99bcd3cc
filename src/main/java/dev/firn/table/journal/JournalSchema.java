package dev.firn.table.journal;

import dev.firn.table.catalog.Sql;
import dev.firn.table.catalog.SqlDatabase;
import java.sql.SQLException;
import java.util.List;
import java.util.UUID;

/** Creates the journal's SQL tables, and knows how SQLite and PostgreSQL differ. */
final class JournalSchema {
    private static final int VERSION = 1;
    // Any number that other programs are unlikely to lock.
    private static final long SETUP_LOCK = 0x6669726e6a726e6cL;

    private record Header(int version, String id) {}

    private JournalSchema() {}

    /** Creates the tables if they are missing, and returns the journal's own random id. */
    static String open(SqlDatabase database) {
        List<Header> found = database.transaction(connection -> {
            Sql sql = new Sql(connection);
            if (!exists(sql, database.isSqlite())) {
                create(sql, database.isSqlite());
            }
            return sql.query(
                    "SELECT version, id FROM firn_journal", row -> new Header(row.getInt(1), row.getString(2)));
        });
        if (found.size() != 1 || found.get(0).version() != VERSION) {
            throw new IllegalStateException(
                    "Cannot read the journal, as its table firn_journal does not name version %d: upgrade this Firn"
                            .formatted(VERSION));
        }
        return found.get(0).id();
    }

    /** An expression for the database's own time, in epoch milliseconds. Replicas' clocks may differ. */
    static String now(SqlDatabase database) {
        return database.isSqlite()
                ? "CAST(unixepoch('subsec') * 1000 AS INTEGER)"
                : "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)";
    }

    /** Makes sure that later entries get ids above this one. */
    static void skipIdsThrough(Sql sql, boolean sqlite, long id) throws SQLException {
        if (sqlite) {
            if (sql.update("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = 'firn_journal_entries'", id)
                    == 0) {
                sql.update("INSERT INTO sqlite_sequence (name, seq) VALUES ('firn_journal_entries', ?)", id);
            }
        } else {
            // Setting a sequence that others draw from could move it back, so no insert may run meanwhile.
            sql.update("LOCK TABLE firn_journal_entries IN EXCLUSIVE MODE");
            sql.query(
                    "SELECT setval(name, greatest(nextval(name), ?))"
                            + " FROM pg_get_serial_sequence('firn_journal_entries', 'id') AS name",
                    row -> row.getLong(1),
                    id);
        }
    }

    private static boolean exists(Sql sql, boolean sqlite) throws SQLException {
        if (sqlite) {
            return !sql.query("SELECT 1 FROM sqlite_master WHERE name = 'firn_journal'", row -> true)
                    .isEmpty();
        }
        sql.query("SELECT pg_advisory_xact_lock(?)", row -> true, SETUP_LOCK);
        return !sql.query(
                        "SELECT 1 FROM pg_tables WHERE tablename = 'firn_journal' AND schemaname = ANY (current_schemas(false))",
                        row -> true)
                .isEmpty();
    }

    private static void create(Sql sql, boolean sqlite) throws SQLException {
        String bytes = sqlite ? "BLOB" : "BYTEA";
        String id = sqlite ? "INTEGER PRIMARY KEY AUTOINCREMENT" : "BIGINT GENERATED ALWAYS AS IDENTITY";
        sql.update(
                "CREATE TABLE firn_journal (version INTEGER NOT NULL, id TEXT NOT NULL, holders_version TEXT NOT NULL)");
        sql.update(
                "INSERT INTO firn_journal VALUES (?, ?, 'none')",
                VERSION,
                UUID.randomUUID().toString());
        sql.update("""
                CREATE TABLE firn_journal_tables (
                  table_uuid TEXT PRIMARY KEY, catalog_name TEXT NOT NULL, table_name TEXT NOT NULL,
                  round BIGINT NOT NULL, sealed %s)""".formatted(bytes));
        sql.update("""
                CREATE TABLE firn_journal_entries (
                  id %s, table_uuid TEXT NOT NULL, created_millis BIGINT NOT NULL, records BIGINT NOT NULL,
                  bytes BIGINT NOT NULL, keys %s NOT NULL, body %2$s NOT NULL)""".formatted(id, bytes));
        // It has all that the poll reads, which then touches no body.
        sql.update("CREATE INDEX firn_journal_entries_by_table"
                + " ON firn_journal_entries (table_uuid, id, created_millis, records, bytes)");
        sql.update("""
                CREATE TABLE firn_journal_keys (
                  table_uuid TEXT NOT NULL, high BIGINT NOT NULL, low BIGINT NOT NULL, body BIGINT NOT NULL,
                  accepted INTEGER NOT NULL, rejected INTEGER NOT NULL, PRIMARY KEY (table_uuid, high, low))""" + (sqlite ? " WITHOUT ROWID" : ""));
        sql.update("""
                CREATE TABLE firn_journal_replicas (
                  replica TEXT PRIMARY KEY, catalog_name TEXT NOT NULL, seat TEXT NOT NULL, lease_end_millis BIGINT NOT NULL)""");
        sql.update("""
                CREATE TABLE firn_journal_holders (
                  catalog_name TEXT NOT NULL, table_name TEXT NOT NULL, replica TEXT NOT NULL,
                  PRIMARY KEY (catalog_name, table_name))""");
        // A sender that finds its row gone takes the outcome as unknown, so these rows need not survive a crash.
        sql.update("""
                CREATE %s TABLE firn_journal_forwards (
                  sender TEXT NOT NULL, table_name TEXT NOT NULL, token TEXT NOT NULL, holder TEXT NOT NULL,
                  created_millis BIGINT NOT NULL, is_taken BOOLEAN NOT NULL, request %s, reply %2$s,
                  PRIMARY KEY (sender, table_name))""".formatted(sqlite ? "" : "UNLOGGED", bytes));
        sql.update("""
                CREATE TABLE firn_journal_jobs (
                  batch TEXT NOT NULL, number INTEGER NOT NULL, catalog_name TEXT NOT NULL, table_name TEXT NOT NULL,
                  owner TEXT NOT NULL, addressee TEXT NOT NULL, created_millis BIGINT NOT NULL, runner TEXT,
                  claim_end_millis BIGINT NOT NULL, is_hurried BOOLEAN NOT NULL, work %s NOT NULL, result %1$s,
                  PRIMARY KEY (batch, number))""".formatted(bytes));
        sql.update("""
                CREATE TABLE firn_journal_failures (
                  replica TEXT NOT NULL, table_name TEXT NOT NULL, reason TEXT NOT NULL, since_millis BIGINT NOT NULL,
                  PRIMARY KEY (replica, table_name))""");
    }
}
