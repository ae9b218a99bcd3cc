package dev.firn.table.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A statement that SQLite's connection has kept must answer as a new one would. */
class SqlTest {
    private static final String INSERT = "INSERT INTO names VALUES (?)";

    private Sql sql;
    private Connection otherEngine;

    @BeforeEach
    void connect(@TempDir Path directory) throws SQLException {
        String url = "jdbc:sqlite:" + directory.resolve("sql.db") + "?journal_mode=WAL&busy_timeout=0";
        sql = new Sql(DriverManager.getConnection(url));
        otherEngine = DriverManager.getConnection(url);
        elsewhere("CREATE TABLE names (name TEXT UNIQUE)");
    }

    @AfterEach
    void close() throws SQLException {
        sql.connection().close();
        otherEngine.close();
    }

    @Test
    void aQuerySeesRowsAndColumnsThatCameAfterItsLastRun() throws SQLException {
        assertThat(lastColumn()).isEmpty();
        elsewhere("INSERT INTO names VALUES ('a')");
        assertThat(lastColumn()).containsExactly("a");

        elsewhere("ALTER TABLE names ADD COLUMN kind TEXT DEFAULT 'view'");

        assertThat(lastColumn()).containsExactly("view");
    }

    @Test
    void anUpdateThatFoundTheDatabaseLockedLeavesNoTransactionOpen() throws SQLException {
        sql.update(INSERT, "a");
        elsewhere("BEGIN IMMEDIATE");
        assertThatThrownBy(() -> sql.update(INSERT, "b")).hasMessageContaining("SQLITE_BUSY");
        assertThat(lastColumn()).containsExactly("a");
        elsewhere("INSERT INTO names VALUES ('c')");
        elsewhere("COMMIT");

        assertThat(lastColumn()).containsExactly("a", "c");
        assertThat(sql.update(INSERT, "d")).isOne();
    }

    @Test
    void aStatementRunsAgainAfterItWasRefused() throws SQLException {
        sql.update(INSERT, "a");
        assertThatThrownBy(() -> sql.update(INSERT, "a")).hasMessageContaining("UNIQUE");

        sql.update(INSERT, "b");

        assertThat(lastColumn()).containsExactly("a", "b");
    }

    @Test
    void aStatementIsKeptUntilEnoughOthersHaveRun() throws SQLException {
        SqliteStatements statements = SqliteStatements.of(sql.connection());
        Statement first = statements.run("SELECT 'first'", statement -> statement);
        Statement second = statements.run("SELECT 'first'", statement -> statement);

        for (int i = 0; i < SqliteStatements.MAX_KEPT; i++) {
            assertThat(first.isClosed()).isFalse();
            assertThat(sql.query("SELECT " + i, row -> row.getInt(1))).containsExactly(i);
        }

        assertThat(second).isSameAs(first);
        assertThat(first.isClosed()).isTrue();
    }

    private List<String> lastColumn() throws SQLException {
        return sql.query(
                "SELECT * FROM names ORDER BY name",
                row -> row.getString(row.getMetaData().getColumnCount()));
    }

    private void elsewhere(String text) throws SQLException {
        try (Statement statement = otherEngine.createStatement()) {
            statement.execute(text);
        }
    }
}
