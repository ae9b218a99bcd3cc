package dev.firn.faults;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.source.driver.TableDestination;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.SourceOffsets;
import dev.firn.testing.HeadOnlyCatalog;
import dev.firn.testing.ManualTicker;
import dev.firn.testing.OneSnapshotCatalog;
import dev.firn.testing.Replica;
import dev.firn.testing.TestCatalog;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** One seeded run: three processes work on one table while faults strike. A subclass says what they do, and checks it. */
abstract class Schedule implements AutoCloseable {
    static final TableName TABLE = TableName.parse("faults.rows");

    static final SourceId LOG = new SourceId("kafka", "topic-id", "topic");
    static final int PARTITIONS = 2;

    private static final int NODES = 3;
    private static final int MAX_FAULTS = 7;

    private enum CatalogKind {
        JDBC,
        REST,
        ONE_SNAPSHOT
    }

    /** What each schedule is given. The tally counts the faults of all. */
    record Setup(TestCatalog real, ManualTicker clock, long seed, Map<Fault, Integer> tally) {}

    final List<String> trace = new ArrayList<>();
    final MemoryLog log = new MemoryLog();
    final LateSwaps lateSwaps;
    final Random random;
    /** A process that meets no fault. */
    final Replica outsider;

    int faults;

    private final TestCatalog real;
    private final CatalogKind kind;
    private final TableCatalog store;
    private final Map<Fault, Integer> tally;
    private final ManualTicker clock;
    private final List<Node> nodes = new ArrayList<>();
    private boolean postdated;

    Schedule(Setup setup) {
        this.clock = setup.clock();
        this.real = setup.real();
        this.kind = CatalogKind.values()[(int) (setup.seed() % CatalogKind.values().length)];
        this.store = switch (kind) {
            case JDBC -> real.store();
            case REST -> new HeadOnlyCatalog(real.store());
            case ONE_SNAPSHOT -> new OneSnapshotCatalog(new HeadOnlyCatalog(real.store()));
        };
        this.tally = setup.tally();
        this.random = new Random(setup.seed() * 0x9E3779B97F4A7C15L);
        this.lateSwaps = new LateSwaps(random, trace);
        this.outsider = new Replica(real.store(), clock);
    }

    abstract void run() throws IOException;

    /** Has this process do one thing. */
    abstract void act(Node node);

    /** Starts the processes and lets them act. Returns one of them, which meets no fault from then on. */
    Node actUnderFaults(int acts) {
        Stream.generate(this::start).limit(NODES).forEach(nodes::add);
        for (int i = 0; i < acts; i++) {
            act();
        }
        faults = MAX_FAULTS;
        return nodes.get(0);
    }

    /** A catalog that lists one snapshot has others that it does not list. */
    boolean mayDeleteFiles() {
        return kind != CatalogKind.ONE_SNAPSHOT;
    }

    /** For when nothing is in flight. All that the crashes have left gets old enough to be swept. */
    void sometimesSweep(Node node) {
        if (random.nextInt(4) == 0) {
            clock.advance(Duration.ofDays(4));
            trace.add("last maintenance -> " + node.maintenance.runAll(TABLE));
        }
    }

    /** Every file that the table or its dead-letter table names exists. */
    void checkFiles() throws IOException {
        for (TableName name : List.of(TABLE, TABLE.deadLetters())) {
            if (outsider.tables.refresh(name).isPresent()) {
                ExpectedRecords.checkFiles(outsider.table(name.toString()));
            }
        }
    }

    /** A process that is not busy does one thing. During a stall, that is while another is in mid-commit. */
    void act() {
        List<Node> idle = nodes.stream().filter(node -> !node.busy).toList();
        if (idle.isEmpty()) {
            return;
        }
        Node node = idle.get(random.nextInt(idle.size()));
        // Far enough apart that no process pauses to leave room for another.
        clock.advance(Duration.ofSeconds(11));
        node.busy = true;
        trace.add("node " + nodes.indexOf(node) + " begins");
        act(node);
        node.busy = false;
        if (node.dead) {
            node.close();
            nodes.set(nodes.indexOf(node), start());
        }
    }

    void maintain(Node node) {
        int faultsBefore = faults;
        try {
            trace.add("maintenance -> " + node.maintenance.runAll(TABLE));
        } catch (RuntimeException | Node.Crash e) {
            trace.add("maintenance -> " + e);
            // No fault explains a failed precondition.
            if (faults == faultsBefore || e instanceof IllegalArgumentException || e instanceof NullPointerException) {
                throw e;
            }
        }
    }

    boolean succeeds(Node node, Supplier<?> work) {
        int faultsBefore = faults;
        CompletableFuture<?> result = CompletableFuture.supplyAsync(work, task -> new Thread(task).start());
        node.finish(List.of(result));
        trace.add("work -> "
                + result.handle((done, failure) -> done != null ? done : failure)
                        .join());
        if (faults == faultsBefore) {
            result.join();
        }
        return !result.isCompletedExceptionally();
    }

    /** The process's reader of one partition into the table. */
    LogReader readerOf(Node node, int partition, LogReader.Offsets offsets) {
        return node.readers.computeIfAbsent(
                List.of(partition),
                partitions -> new LogReader(
                        this, node, partitions, offsets, () -> new TableDestination(node.replica.ingest, TABLE)));
    }

    long offsetOf(int partition) {
        return new SourceOffsets(outsider.tables.get(TABLE).refresh(), LOG).offset(partition);
    }

    private Node start() {
        Node node = new Node(store, clock);
        node.store.inject(new Injector(this, node, random));
        return node;
    }

    boolean wantsFaults() {
        return faults < MAX_FAULTS;
    }

    /** Whether the fault can befall this table. A REST server dates commits itself, and Iceberg fails on a postdated one. */
    boolean allows(Fault fault) {
        return switch (fault) {
            case POSTDATED_COMMIT -> kind == CatalogKind.JDBC;
            case REPEATED_SWAP -> kind != CatalogKind.JDBC;
            case EXPIRY -> kind != CatalogKind.ONE_SNAPSHOT && !postdated;
            default -> true;
        };
    }

    void postdate() {
        postdated = true;
        real.postdate(TABLE.toString(), Duration.ofHours(2));
    }

    void note(Fault fault, String where) {
        faults++;
        tally.merge(fault, 1, Integer::sum);
        trace.add(fault + " at " + where);
    }

    void expireAsAnotherEngine() {
        real.table(TABLE.toString())
                .expireSnapshots()
                .expireOlderThan(Long.MAX_VALUE)
                .retainLast(1)
                .planWith(ThreadPools.SAME_THREAD)
                .executeDeleteWith(ThreadPools.SAME_THREAD)
                .commit();
    }

    @Override
    public void close() {
        nodes.forEach(Node::close);
        outsider.close();
        real.store().list().forEach(table -> real.catalog().dropTable(table.identifier(), false));
    }
}
