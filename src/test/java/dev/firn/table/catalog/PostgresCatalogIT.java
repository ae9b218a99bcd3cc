package dev.firn.table.catalog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.firn.testing.FaultyProxy;
import dev.firn.testing.PostgresServer;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.jdbc.UncheckedSQLException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;

@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class PostgresCatalogIT extends LostReplyContract {
    @AutoClose
    final PostgresServer postgres = new PostgresServer();

    @AutoClose
    FaultyProxy proxy;

    @AutoClose
    TestCatalog store;

    @BeforeAll
    void start(@TempDir Path directory) throws IOException {
        proxy = new FaultyProxy(postgres.port());
        Map<String, String> properties = new HashMap<>(postgres.catalogProperties(directory.toString()));
        properties.put("uri", postgres.uri().replace(":" + postgres.port(), ":" + proxy.port()));
        store = new TestCatalog(directory, properties);
    }

    @Override
    TestCatalog store() {
        return store;
    }

    @Override
    FaultyProxy proxy() {
        return proxy;
    }

    @Override
    String commitText() {
        return ".metadata.json";
    }

    private Map<String, String> direct() {
        return new HashMap<>(postgres.catalogProperties(store.directory().toString()));
    }

    @Test
    void tableWhoseCreationLostItsReplyIsCreated() throws IOException {
        proxy.loseReplyTo(commitText());
        Commits.append(create());
        assertThat(dataFiles()).isEqualTo(1);
    }

    @Test
    void databaseThatIsDownRefusesAndDeadConnectionsAreReplaced() throws IOException {
        create();
        try (TestCatalog own = new TestCatalog(store.directory(), direct())) {
            TablePointer handle = own.store().open(name).orElseThrow();
            PreparedCommit swap = prepare(handle);
            postgres.crash();
            try {
                assertThatThrownBy(handle::refresh).hasMessageContaining("Cannot connect to the catalog's database");
                assertThatThrownBy(swap::apply).isInstanceOf(UncheckedSQLException.class);
            } finally {
                postgres.start();
            }
            await().atMost(Duration.ofSeconds(30)).ignoreExceptions().until(() -> swap.canStillLand(handle.refresh()));
            swap.apply();
        }
        assertThat(dataFiles()).isEqualTo(1);
    }

    @Test
    void updateThatTimesOutIsUnknownAndMayLandLater() throws SQLException {
        create();
        Map<String, String> impatient = direct();
        impatient.put("jdbc.socketTimeout", "2");
        try (TestCatalog own = new TestCatalog(store.directory(), impatient);
                Connection other = postgres.connect();
                Statement statement = other.createStatement()) {
            TablePointer handle = own.store().open(name).orElseThrow();
            PreparedCommit swap = prepare(handle);
            statement.execute("BEGIN; SELECT * FROM iceberg_tables FOR UPDATE");
            assertThatThrownBy(swap::apply).isInstanceOf(CommitStateUnknownException.class);
            assertThat(swap.canStillLand(handle.refresh())).isTrue();
            statement.execute("ROLLBACK");
            await().until(() -> handle.refresh().currentSnapshot() != null);
        }
    }

    @Test
    void commitsAreSynchronousOnAServerWhereTheyAreNotByDefault() {
        Map<String, String> properties = direct();
        properties.put("jdbc.options", "-c synchronous_commit=off");
        CatalogSettings settings = new CatalogSettings("unused", new CatalogSettings.Named("firn", properties));
        try (NonRetryingClientPool database = new NonRetryingClientPool(new CatalogOptions(settings))) {
            String mode = database.read(connection -> {
                try (Statement statement = connection.createStatement();
                        ResultSet row = statement.executeQuery("SHOW synchronous_commit")) {
                    return row.next() ? row.getString(1) : "";
                }
            });
            assertThat(mode).isEqualTo("on");
        }
    }
}
