package dev.firn.testing;

import dev.firn.model.table.TableName;
import dev.firn.table.catalog.PreparedCommit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** The setting of most commit tests: one replica whose steps can fail, another that is sound, and one store. */
public abstract class TwoReplicas {
    protected static final String TABLE = "shop.orders";
    protected static final TableName NAME = TableName.parse(TABLE);

    protected final ManualTicker clock = new ManualTicker();

    @TempDir
    protected Path directory;

    protected TestCatalog store;
    protected FaultyCatalog faulty;
    protected Replica one;
    protected Replica two;

    @BeforeEach
    void start() {
        store = new TestCatalog(directory, new ClockedDisk(clock));
        faulty = new FaultyCatalog(store.store());
        one = new Replica(faulty, clock);
        two = new Replica(store.store(), clock);
    }

    @AfterEach
    void stop() {
        faulty.inject(FaultyCatalog.NONE);
        one.close();
        two.close();
        store.close();
    }

    protected static String id(long id) {
        return "{\"id\":" + id + "}";
    }

    protected List<Object> ids() {
        return two.column(TABLE, "id").stream().sorted().toList();
    }

    /** Does this in place of replica one's next swap of the named table. */
    protected void onNextSwap(TableName name, Consumer<PreparedCommit> instead) {
        AtomicBoolean done = new AtomicBoolean();
        faulty.inject(new FaultyCatalog.Faults() {
            @Override
            public void swap(TableName table, PreparedCommit swap) {
                if (table.equals(name) && !done.getAndSet(true)) {
                    instead.accept(swap);
                } else {
                    swap.apply();
                }
            }
        });
    }

    /** Lets something happen after replica one has drafted its next commit, and before it swaps. */
    protected void beforeNextSwap(Runnable event) {
        onNextSwap(NAME, swap -> {
            event.run();
            swap.apply();
        });
    }

    /** The table's files whose names hold this text. */
    protected List<Path> files(String part) throws IOException {
        try (Stream<Path> all = Files.walk(directory.resolve("warehouse/shop/orders"))) {
            return all.filter(path -> path.getFileName().toString().contains(part))
                    .toList();
        }
    }

    protected long commits(Replica replica, String outcome) {
        return replica.registry
                .get("firn.commit")
                .tags("table", TABLE, "outcome", outcome)
                .timer()
                .count();
    }
}
