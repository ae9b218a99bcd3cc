package dev.firn.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.catalog.TableCatalog;
import dev.firn.concurrent.Futures;
import dev.firn.concurrent.ThreadPools;
import dev.firn.dedup.OffsetRange;
import dev.firn.dedup.SourceId;
import dev.firn.dedup.SourceOffsets;
import dev.firn.ingest.BatchRejectedException;
import dev.firn.ingest.IngestResult;
import dev.firn.maintenance.TaskType;
import dev.firn.table.TableName;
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

/** One seeded run: three processes take requests, drain a log, replay dead letters, convert a column and run maintenance, while faults strike. */
final class Schedule implements AutoCloseable {
    static final TableName TABLE = TableName.parse("faults.rows");

    private static final SourceId LOG = new SourceId("kafka", "topic-id", "topic");
    private static final int NODES = 3;
    private static final int PARTITIONS = 2;
    private static final int ACTS = 5;
    private static final int MAX_FAULTS = 7;

    private enum CatalogKind {
        JDBC,
        REST,
        ONE_SNAPSHOT
    }

    private record Request(String key, List<String> records) {}

    final List<String> trace = new ArrayList<>();
    final LateSwaps lateSwaps;
    private final TestCatalog real;
    private final CatalogKind kind;
    private final TableCatalog store;
    private final boolean deduplicated;
    private final boolean adapting;
    private final Map<Fault, Integer> tally;
    private final Random random;
    private final ExpectedRecords expected;
    private final ManualTicker clock;
    private final Replica outsider;
    private final List<Node> nodes = new ArrayList<>();
    private final List<Request> requests = new ArrayList<>();
    private final List<Request> unanswered = new ArrayList<>();
    private final List<List<String>> log = new ArrayList<>();

    private int faults;
    private boolean postdated;

    /** Without {@code deduplicated}, batches carry no keys and no offsets. */
    Schedule(TestCatalog real, ManualTicker clock, long seed, boolean deduplicated, Map<Fault, Integer> tally) {
        this.clock = clock;
        this.real = real;
        this.kind = CatalogKind.values()[(int) (seed % CatalogKind.values().length)];
        this.store = switch (kind) {
            case JDBC -> real.store();
            case REST -> new HeadOnlyCatalog(real.store());
            case ONE_SNAPSHOT -> new OneSnapshotCatalog(new HeadOnlyCatalog(real.store()));
        };
        this.deduplicated = deduplicated;
        this.adapting = seed % 4 == 3;
        this.tally = tally;
        this.random = new Random(seed * 0x9E3779B97F4A7C15L);
        this.lateSwaps = new LateSwaps(random, trace);
        this.expected = new ExpectedRecords(random, adapting);
        this.outsider = new Replica(real.store(), clock);
    }

    void run() throws IOException {
        Stream.generate(ArrayList<String>::new).limit(PARTITIONS).forEach(log::add);
        outsider.declare(
                TABLE.toString(), """
                {"columns": [{"name": "id", "type": "long"}, {"name": "n", "type": "int"}, {"name": "c", "type": "long"}],
                 "properties": {"commit.manifest.min-count-to-merge": "4", "firn.history.max-snapshots": "2",
                                "gc.enabled": "%s", "firn.schema.on-mismatch": "%s"}}""".formatted(kind != CatalogKind.ONE_SNAPSHOT, adapting ? "adapt" : "dead-letter"));
        Stream.generate(this::start).limit(NODES).forEach(nodes::add);
        for (int i = 0; i < ACTS; i++) {
            act();
        }
        faults = MAX_FAULTS;
        Node last = nodes.get(0);
        send(last, List.copyOf(unanswered));
        lateSwaps.arriveAll();
        assertThat(unanswered).as("requests that fail without any fault").isEmpty();
        drainLog(last);
        finishConversion(last);
        boolean replayed = random.nextBoolean();
        if (replayed) {
            assertThat(replay(last)).as("a replay without any fault succeeds").isTrue();
        }
        if (random.nextInt(4) == 0) {
            // Nothing is in flight now, and all that the crashes have left is old enough to be swept.
            clock.advance(Duration.ofDays(4));
            trace.add("last maintenance -> " + last.maintenance.runAll(TABLE));
        }
        expected.check(outsider, replayed);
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
        int act = random.nextInt(14);
        trace.add("node " + nodes.indexOf(node) + " begins act " + act);
        if (act < 4) {
            send(
                    node,
                    Stream.generate(this::someRequest)
                            .limit(1 + random.nextInt(2))
                            .toList());
        } else if (act < 9) {
            consume(node, random.nextInt(PARTITIONS));
        } else if (act < 10) {
            replay(node);
        } else if (act < 12) {
            maintain(node);
        } else {
            convert(node);
        }
        node.busy = false;
        if (node.dead) {
            node.close();
            nodes.set(nodes.indexOf(node), start());
        }
    }

    private Request someRequest() {
        if (!unanswered.isEmpty() && random.nextInt(3) > 0) {
            return unanswered.get(random.nextInt(unanswered.size()));
        } else if (!requests.isEmpty() && random.nextInt(4) == 0) {
            return requests.get(random.nextInt(requests.size()));
        }
        Request request = new Request("key-" + requests.size(), newRecords());
        requests.add(request);
        unanswered.add(request);
        return request;
    }

    private void send(Node node, List<Request> batch) {
        List<CompletableFuture<IngestResult>> results = batch.stream()
                .map(request -> submit(node, request.key(), List.of(), request.records()))
                .toList();
        node.finish(results);
        for (int i = 0; i < batch.size(); i++) {
            if (isAcknowledged(node, results.get(i), batch.get(i).records())) {
                IngestResult result = results.get(i).join();
                assertThat(result.accepted() + result.rejected())
                        .isEqualTo(batch.get(i).records().size());
                unanswered.remove(batch.get(i));
            }
        }
    }

    /** Reads on from where the process believes the table to be, which another may long have passed. */
    private void consume(Node node, int partition) {
        int faultsBefore = faults;
        List<String> records = log.get(partition);
        records.addAll(newRecords());
        long from = node.offsets.computeIfAbsent(partition, key -> offsetOf(partition));
        List<String> polled = List.copyOf(records.subList((int) Math.max(0, from), records.size()));
        CompletableFuture<IngestResult> result =
                submit(node, null, List.of(new OffsetRange(LOG, partition, from, records.size())), polled);
        long to = records.size();
        node.finish(List.of(result));
        if (isAcknowledged(node, result, polled)) {
            node.offsets.put(partition, to);
        } else {
            node.offsets.remove(partition);
            if (faults == faultsBefore) {
                assertThat(Futures.failureOf(result))
                        .as("the failure of a read that met no fault")
                        .isInstanceOfSatisfying(
                                BatchRejectedException.class,
                                e -> assertThat(e.why()).isEqualTo(BatchRejectedException.Cause.OFFSET_MISMATCH));
            }
        }
        expected.acknowledge(records.subList(0, (int) Math.max(0, offsetOf(partition))));
    }

    /** Once the faults have ended, a process that seeks to the table's offsets gets to the end of the log. */
    private void drainLog(Node node) {
        node.offsets.clear();
        for (int partition = 0; partition < PARTITIONS; partition++) {
            consume(node, partition);
            if (deduplicated) {
                assertThat(offsetOf(partition))
                        .as("the offset of partition %d", partition)
                        .isEqualTo(log.get(partition).size());
            }
        }
    }

    /** Begins a conversion, and finishes it, takes one step of it, or leaves it to whoever comes next. */
    private void convert(Node node) {
        List<String> types =
                adapting ? List.of("long", "string", "decimal(1, 0)") : List.of("long", "string", "decimal(12, 1)");
        String type = types.get(random.nextInt(types.size()));
        int how = random.nextInt(3);
        succeeds(node, () -> {
            node.replica.declare(
                    TABLE.toString(),
                    "{\"columns\": [{\"name\": \"c\", \"type\": \"%s\", \"convert\": true}]}".formatted(type));
            return how == 0
                    ? node.replica.conversions.finishIfSmall(TABLE)
                    : how == 1 && node.maintenance.runIfDue(TABLE, TaskType.CONVERSION);
        });
        expected.checkValues(outsider);
    }

    /** Once the faults have ended, a conversion that has begun gets done. */
    private void finishConversion(Node node) {
        assertThat(node.replica.conversions.finishIfSmall(TABLE))
                .as("a conversion without any fault is done")
                .isTrue();
    }

    private void maintain(Node node) {
        int faultsBefore = faults;
        try {
            trace.add("maintenance -> " + node.maintenance.runAll(TABLE));
        } catch (RuntimeException | Node.Crash e) {
            trace.add("maintenance -> " + e);
            if (faults == faultsBefore) {
                throw e;
            }
        }
    }

    private boolean replay(Node node) {
        return succeeds(node, () -> {
            node.replica.declare(TABLE.toString(), "{\"columns\": [{\"name\": \"n\", \"type\": \"long\"}]}");
            return node.replica.replay.run(TABLE);
        });
    }

    private boolean succeeds(Node node, Supplier<?> work) {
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

    private CompletableFuture<IngestResult> submit(
            Node node, String key, List<OffsetRange> offsetRanges, List<String> records) {
        return node.replica.submit(
                TABLE.toString(),
                Replica.Mode.QUEUE,
                deduplicated ? key : null,
                deduplicated ? offsetRanges : List.of(),
                records.toArray(String[]::new));
    }

    private boolean isAcknowledged(Node node, CompletableFuture<IngestResult> result, List<String> records) {
        trace.add(records + " -> "
                + result.handle((done, failure) -> done != null ? done : failure)
                        .join());
        if (node.dead || result.isCompletedExceptionally()) {
            return false;
        }
        expected.acknowledge(records);
        return true;
    }

    private long offsetOf(int partition) {
        return new SourceOffsets(outsider.tables.get(TABLE).refresh(), LOG).offset(partition);
    }

    private List<String> newRecords() {
        return Stream.generate(expected::newRecord).limit(1 + random.nextInt(3)).toList();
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
        real.catalog().dropTable(TABLE.identifier(), false);
        real.catalog().dropTable(TABLE.deadLetters().identifier(), false);
    }
}
