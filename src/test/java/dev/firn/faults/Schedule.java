package dev.firn.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.RequestOrigin;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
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
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** One seeded run: three processes work on one table while faults strike. A subclass says what they do, and checks it. */
abstract class Schedule implements AutoCloseable {
    static final TableName TABLE = TableName.parse("faults.rows");

    static final SourceId LOG = new SourceId("kafka", "topic-id", "topic");
    static final int PARTITIONS = 2;

    private static final int NODES = 3;
    private static final int MAX_FAULTS = 7;
    // An act that ends in the journal is short, and it takes several to fill a round.
    private static final int TIMES_AS_LONG_WITH_JOURNAL = 2;

    private enum CatalogKind {
        JDBC,
        REST,
        ONE_SNAPSHOT
    }

    /** What each schedule is given. The tally counts the faults of all. */
    record Setup(
            TestCatalog real, ManualTicker clock, long seed, Map<Fault, Integer> tally, SharedJournal.Setup journal) {
        /** Without a journal. */
        Setup(TestCatalog real, ManualTicker clock, long seed, Map<Fault, Integer> tally) {
            this(real, clock, seed, tally, null);
        }

        Setup with(SharedJournal.Setup journal) {
            return new Setup(real, clock, seed, tally, journal);
        }
    }

    final List<String> trace = new ArrayList<>();
    final MemoryLog log = new MemoryLog();
    final LateSwaps lateSwaps;
    final Random random;
    /** A process that meets no fault. */
    final Replica outsider;
    /** Null if the processes have none. */
    final SharedJournal journal;

    /** Null unless the processes share their tables. Most seeds with a journal do. */
    final SharedHolders holders;

    int faults;
    boolean postdated;
    /** Whether the next file that any process writes finds no memory. */
    boolean isShortOfMemory;

    private final TestCatalog real;
    private final CatalogKind kind;
    private final TableCatalog store;
    private final Map<Fault, Integer> tally;
    private final ManualTicker clock;
    private final List<Node> nodes = new ArrayList<>();
    private int maxFaults;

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
        this.journal = setup.journal() == null ? null : new SharedJournal(this, real, setup.journal());
        this.holders = journal == null || setup.seed() % 4 == 2 ? null : new SharedHolders(this, journal);
    }

    abstract void run() throws IOException;

    /** Has this process do one thing. */
    abstract void act(Node node);

    /** Has this process take a request, as it does more often than anything else if it has a journal. */
    void request(Node node) {
        act(node);
    }

    /** Has this process take a request that is, if the schedule has a choice, no repeat of another. */
    void requestAnew(Node node) {
        request(node);
    }

    /** The tables that requests can make busy. */
    List<TableName> tables() {
        return List.of(TABLE);
    }

    /** Starts the processes and lets them act. Returns one of them, which meets no fault from then on. */
    Node actUnderFaults(int acts) {
        Stream.generate(this::start).limit(NODES).forEach(nodes::add);
        int times = 1;
        if (journal != null) {
            nodes.forEach(node -> node.replica.holders.poll());
            nodes.forEach(journal::makeBusy);
            times = TIMES_AS_LONG_WITH_JOURNAL;
        }
        // Each stretch has faults of its own, or the first would use them all up.
        for (int stretch = 0; stretch < times; stretch++) {
            maxFaults = faults + MAX_FAULTS;
            for (int i = 0; i < acts; i++) {
                act();
            }
        }
        maxFaults = 0;
        return nodes.get(0);
    }

    void withoutFaults(Runnable work) {
        int before = maxFaults;
        maxFaults = 0;
        work.run();
        maxFaults = before;
    }

    /** Lets all that is still on its way reach the tables. */
    void settle(Node node) {
        lateSwaps.arriveAll();
        // A holder that had stalled goes on.
        List.copyOf(nodes).forEach(other -> other.finish(List.of()));
        if (journal != null) {
            journal.drain(node);
        }
    }

    /** A request to the table. With a journal, most go there, and the others wait for their commits. */
    SourceBatch httpRequest(Node node, String key, ChangeMode mode, List<String> lines) {
        SourceBatch batch = new RequestOrigin("test")
                .batch(
                        TABLE,
                        node.clock.instant(),
                        Payload.of(InputFormat.NDJSON, String.join("\n", lines).getBytes(UTF_8)),
                        mode,
                        key,
                        ErrorPolicy.REJECT_MALFORMED);
        if (journal == null || random.nextInt(6) == 0) {
            return batch.with(List.of(), Pace.PROMPT);
        }
        journal.makeBusy(node);
        return batch.with(List.of(), Pace.DURABLE);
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
        act(node -> {
            switch (journal == null ? 0 : random.nextInt(8)) {
                case 0, 1 -> act(node);
                case 2, 3 -> journal.act(node);
                default -> request(node);
            }
        });
    }

    /** The same, for one given thing. */
    void act(Consumer<Node> action) {
        List<Node> idle = nodes.stream().filter(node -> !node.busy).toList();
        if (idle.isEmpty()) {
            return;
        }
        clock.advance(Duration.ofSeconds(11));
        actOn(idle.get(random.nextInt(idle.size())), action);
    }

    /** Has this process, which is not busy, do one thing. If it dies, another takes its place. */
    void actOn(Node node, Consumer<Node> action) {
        node.busy = true;
        trace.add("node " + nodes.indexOf(node) + " begins");
        action.accept(node);
        node.busy = false;
        if (node.dead) {
            node.close();
            nodes.set(nodes.indexOf(node), start());
        }
    }

    /** The live process with this name as a holder. */
    Optional<Node> nodeNamed(String replica) {
        return nodes.stream()
                .filter(node -> node.replica.holders.replica().equals(replica))
                .findFirst();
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
        // What a stalled holder has left to do would otherwise race with the work's thread.
        node.finish(List.of());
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
        FaultyDatabase database = journal == null ? null : new FaultyDatabase(this, journal);
        Node node = new Node(store, clock, database, holders);
        Injector injector = new Injector(this, node, random);
        node.store.inject(injector);
        if (database != null) {
            database.inject(injector);
        }
        return node;
    }

    boolean wantsFaults() {
        return faults < maxFaults;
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
        if (journal != null) {
            journal.close();
        }
        real.store().list().forEach(table -> real.catalog().dropTable(table.identifier(), false));
    }
}
