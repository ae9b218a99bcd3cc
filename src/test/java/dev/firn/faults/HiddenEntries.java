package dev.firn.faults;

import dev.firn.table.catalog.SqlDatabase;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.ClientPool;

/**
 * Lets SQLite behave as PostgreSQL does while an insert's transaction is open: the entry has its id, nobody sees it or its
 * keys, and an insert of one of those keys waits. The rows are kept in tables of the test's own meanwhile.
 */
final class HiddenEntries {
    // An entry lists its keys as pairs of eight bytes.
    private static final String KEY_OF_A_HIDDEN_ENTRY = """
            EXISTS (SELECT 1 FROM hidden_entries AS entry
                    WHERE entry.table_uuid = firn_journal_keys.table_uuid AND instr(hex(keys), printf('%016X', high)) > 0)""";

    /** Rolls back a transaction that would have waited for a hidden key. */
    private static final class KeyIsLocked extends RuntimeException {}

    private final SqlDatabase database;

    HiddenEntries(SqlDatabase database) {
        this.database = database;
        execute(
                "CREATE TABLE IF NOT EXISTS hidden_entries AS SELECT * FROM firn_journal_entries LIMIT 0",
                "CREATE TABLE IF NOT EXISTS hidden_keys AS SELECT * FROM firn_journal_keys LIMIT 0");
    }

    /** Runs a transaction. If it inserts a hidden key, that key's transaction ends first, by {@code reveal}. */
    <R> R transaction(ClientPool.Action<R, Connection, SQLException> work, Runnable reveal) {
        try {
            return database.transaction(connection -> {
                R result = work.run(connection);
                if (number(connection, "SELECT count(*) FROM firn_journal_keys WHERE " + KEY_OF_A_HIDDEN_ENTRY) > 0) {
                    throw new KeyIsLocked();
                }
                return result;
            });
        } catch (KeyIsLocked e) {
            reveal.run();
            return database.transaction(work);
        }
    }

    /** The last id that an entry was given. */
    long lastId() {
        return number("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'firn_journal_entries'");
    }

    void hideAfter(long id) {
        execute(
                "INSERT INTO hidden_entries SELECT * FROM firn_journal_entries WHERE id > " + id,
                "DELETE FROM firn_journal_entries WHERE id > " + id,
                "INSERT INTO hidden_keys SELECT * FROM firn_journal_keys WHERE " + KEY_OF_A_HIDDEN_ENTRY,
                "DELETE FROM firn_journal_keys WHERE " + KEY_OF_A_HIDDEN_ENTRY);
    }

    void revealAll() {
        execute(
                "INSERT INTO firn_journal_entries SELECT * FROM hidden_entries",
                "INSERT INTO firn_journal_keys SELECT * FROM hidden_keys",
                "DELETE FROM hidden_entries",
                "DELETE FROM hidden_keys");
    }

    long number(String query) {
        return database.read(connection -> number(connection, query));
    }

    List<String> texts(String query) {
        return database.read(connection -> {
            try (Statement statement = connection.createStatement();
                    ResultSet rows = statement.executeQuery(query)) {
                List<String> texts = new ArrayList<>();
                while (rows.next()) {
                    texts.add(rows.getString(1));
                }
                return texts;
            }
        });
    }

    /** Runs statements as one transaction. */
    void execute(String... statements) {
        database.transaction(connection -> {
            try (Statement statement = connection.createStatement()) {
                for (String sql : statements) {
                    statement.execute(sql);
                }
                return true;
            }
        });
    }

    private static long number(Connection connection, String query) throws SQLException {
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery(query)) {
            row.next();
            return row.getLong(1);
        }
    }
}
