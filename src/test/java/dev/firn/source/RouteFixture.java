package dev.firn.source;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.table.TableName;
import dev.firn.table.catalog.PreparedCommit;
import dev.firn.testing.FaultyCatalog;
import dev.firn.testing.Replica;
import dev.firn.testing.TestCatalog;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.LongStream;
import org.apache.iceberg.exceptions.ServiceUnavailableException;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** The setting of route tests: replicas on a store that can fail, and a sound view of what they have stored. */
public abstract class RouteFixture {
    protected static final String TABLE = "web.clicks";

    /** The test's own topic or queue. */
    protected final String name = "t" + UUID.randomUUID();

    protected final AtomicInteger failedSwaps = new AtomicInteger();
    protected TestCatalog store;
    protected FaultyCatalog faulty;
    protected Replica observer;
    private final List<RoutedReplica> replicas = new ArrayList<>();

    @BeforeEach
    void openStore(@TempDir Path directory) {
        store = new TestCatalog(directory);
        faulty = new FaultyCatalog(store.store());
        observer = new Replica(store.store());
    }

    @AfterEach
    void closeStore() {
        faulty.inject(FaultyCatalog.NONE);
        replicas.forEach(RoutedReplica::close);
        observer.close();
        store.close();
        assertThat(replicas)
                .allSatisfy(each -> assertThat(each.budget().usedBytes()).isZero());
    }

    /** The connection and the route that {@link #start} gives every replica. */
    protected abstract List<String> commonSettings();

    protected RoutedReplica start(String... settings) {
        List<String> all = new ArrayList<>(commonSettings());
        all.addAll(List.of(settings));
        RoutedReplica replica = new RoutedReplica(faulty, all);
        replicas.add(replica);
        return replica;
    }

    /** Fails every step on the catalog, until other faults are injected. */
    protected void takeCatalogDown() {
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void before(FaultyCatalog.Step step, TableName table) {
                if (step == FaultyCatalog.Step.REFRESH || step == FaultyCatalog.Step.CREATE) {
                    throw new ServiceUnavailableException("The catalog is down");
                }
            }
        });
    }

    /** Fails the commits of one table, until other faults are injected. */
    protected void failSwapsOf(TableName down) {
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                if (table.equals(down)) {
                    failedSwaps.incrementAndGet();
                    throw new ServiceUnavailableException("The table is down");
                }
                swap.apply();
            }
        });
    }

    protected void setPaused(String table, boolean paused) {
        observer.declare(table, "{\"properties\": {\"firn.ingest.paused\": \"%s\"}}".formatted(paused));
    }

    protected static void eventually(ThrowingRunnable check) {
        Awaitility.await()
                .atMost(Duration.ofSeconds(30))
                .pollInterval(Duration.ofMillis(50))
                .pollInSameThread()
                .ignoreExceptions()
                .untilAsserted(check);
    }

    /** Waits until the table holds each id below this one, once. */
    protected void awaitIds(long count) {
        awaitIds(TABLE, LongStream.range(0, count).toArray());
    }

    protected void awaitIds(String table, long... ids) {
        eventually(() -> assertThat(ids(table)).isEqualTo(ids));
    }

    protected long[] ids(String table) {
        return observer.column(table, "id").stream()
                .mapToLong(id -> (Long) id)
                .sorted()
                .toArray();
    }
}
