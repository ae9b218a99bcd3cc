package dev.firn.ingest.journal;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.RequestOrigin;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.declaration.IngestSettings;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.memory.Limits;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.commit.CommitSettings;
import dev.firn.table.journal.JournalStore;
import dev.firn.testing.BusyTables;
import dev.firn.testing.ClockedDisk;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.ManualTicker;
import dev.firn.testing.Replica;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** Two replicas with one journal, whose tables have spent their budgets of commits once they are made {@link #busy}. */
public abstract class JournalFixture {
    protected static final String TABLE = "shop.orders";
    protected static final TableName NAME = TableName.parse(TABLE);
    protected static final Duration INTERVAL = Duration.ofMinutes(1);
    protected static final ChangeMode PATCH = new ChangeMode(ChangeMode.Operation.PATCH, ChangeMode.Envelope.NONE);
    protected static final ChangeMode DELETE = new ChangeMode(ChangeMode.Operation.DELETE, ChangeMode.Envelope.NONE);

    protected final ManualTicker clock = new ManualTicker();

    @TempDir
    protected Path directory;

    protected TestCatalog store;
    protected JournalStore journal;
    protected FaultyCatalog faulty;
    protected Replica one;
    protected Replica two;

    @BeforeEach
    void start() {
        store = openCatalog();
        journal = store.journal();
        faulty = new FaultyCatalog(store.store());
        one = replica(faulty, Replica.LIMITS);
        two = replica(store.store(), Replica.LIMITS);
    }

    @AfterEach
    void stop() {
        faulty.inject(FaultyCatalog.NONE);
        await().until(() -> one.budget.usedBytes() + two.budget.usedBytes() == 0);
        one.close();
        two.close();
        store.close();
    }

    protected TestCatalog openCatalog() {
        return new TestCatalog(directory, new ClockedDisk(clock));
    }

    protected Replica replica(TableCatalog catalog, Limits limits) {
        CommitSettings settings = new CommitSettings(Duration.ZERO, Duration.ofSeconds(30), null, INTERVAL);
        return new Replica(catalog, clock, settings, limits, ThreadPools.writer(), new IngestSettings(true), journal);
    }

    /** Spends the table's budget on this replica. */
    protected void busy(Replica replica) {
        BusyTables.spendBudget(replica, NAME, Replica::await);
    }

    protected IngestResult send(Replica replica, String... lines) {
        return send(replica, ChangeMode.DEFAULT, null, lines);
    }

    protected IngestResult send(Replica replica, ChangeMode mode, String key, String... lines) {
        return Replica.await(
                replica.submit(request(mode, key, ErrorPolicy.REJECT_MALFORMED, lines), replica.budget.reserve()));
    }

    protected SourceBatch request(ChangeMode mode, String key, ErrorPolicy errors, String... lines) {
        Payload body = Payload.of(
                InputFormat.NDJSON, String.join("\n", lines).replace('\'', '"').getBytes(UTF_8));
        return new RequestOrigin("test")
                .batch(NAME, clock.instant(), body, mode, key, errors)
                .with(List.of(), Pace.DURABLE);
    }

    /** Sends lines, in which {@code '} stands for {@code "}, and checks that the journal has answered. */
    protected void journal(Replica replica, ChangeMode mode, String... lines) {
        assertThat(send(replica, mode, null, lines).committed()).isFalse();
    }

    protected void journal(Replica replica, String... lines) {
        journal(replica, ChangeMode.DEFAULT, lines);
    }

    protected void declare(String json) {
        two.declare(TABLE, json.replace('\'', '"'));
    }

    protected void execute(String sql) {
        store.database().transaction(connection -> {
            try (Statement statement = connection.createStatement()) {
                return statement.execute(sql);
            }
        });
    }

    protected List<Object> ids() {
        return two.column(TABLE, "id").stream().sorted().toList();
    }

    protected List<Path> files(String part) throws IOException {
        try (Stream<Path> all = Files.walk(directory.resolve("warehouse/shop/orders"))) {
            return all.filter(path -> path.getFileName().toString().contains(part))
                    .toList();
        }
    }
}
