package dev.firn.table.catalog;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import java.sql.Statement;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FullDatabaseTest {
    @Test
    void refusalSaysThatTheDiskNeedsSpace(@TempDir Path directory) {
        try (SqlDatabase database =
                SqlDatabase.open("journal", "jdbc:sqlite:" + directory.resolve("full.db"), null, null)) {
            assertThatThrownBy(() -> database.transaction(connection -> {
                        try (Statement sql = connection.createStatement()) {
                            sql.execute("PRAGMA max_page_count = 2");
                            return sql.execute("CREATE TABLE large AS SELECT zeroblob(100000)");
                        }
                    }))
                    .hasMessageContainingAll("journal's database", "Free some space");
        }
    }
}
