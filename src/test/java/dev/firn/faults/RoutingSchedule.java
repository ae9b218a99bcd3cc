package dev.firn.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.RequestOrigin;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.value.FieldPath;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.source.kafka.TopicOrigin;
import dev.firn.source.routing.LogRouter;
import dev.firn.source.routing.TableRouter;
import dev.firn.table.dedup.OffsetRange;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Processes route a log and keyed requests to tables that they create. Afterwards each record must be in its table once. */
final class RoutingSchedule extends Schedule {
    private static final FieldPath FIELD = TableRouter.field("kind", ChangeMode.DEFAULT);
    private static final List<String> KINDS = List.of("a", "a", "a", "b", "b", "b", "", "rare");
    private static final int ACTS = 4;

    private final Map<Node, LogRouter> routers = new HashMap<>();
    private final List<List<String>> log = new ArrayList<>();
    private final List<String> unanswered = new ArrayList<>();
    private final Map<String, List<Object>> expected = new TreeMap<>();
    private long lastId;

    RoutingSchedule(Setup setup) {
        super(setup);
    }

    @Override
    void run() {
        Stream.generate(ArrayList<String>::new).limit(PARTITIONS).forEach(log::add);
        outsider.declare(TABLE.toString(), "{}");
        Node last = actUnderFaults(ACTS);
        lateSwaps.arriveAll();
        List.copyOf(unanswered).forEach(body -> send(last, body));
        assertThat(unanswered).as("requests that fail without any fault").isEmpty();
        routers.remove(last);
        assertThat(consume(last)).as("a read without any fault succeeds").isTrue();
        expected.forEach((table, ids) ->
                assertThat(outsider.column(table, "id")).as(table).containsExactlyInAnyOrderElementsOf(ids));
    }

    @Override
    void act(Node node) {
        if (random.nextInt(4) > 0) {
            consume(node);
        } else {
            if (unanswered.isEmpty() || random.nextBoolean()) {
                unanswered.add(newMessage() + newMessage());
            }
            send(node, unanswered.get(random.nextInt(unanswered.size())));
        }
    }

    /** Has several batches in flight, from where the process believes the base to be. Another may long have passed that. */
    private boolean consume(Node node) {
        boolean lingers = routers.containsKey(node);
        LogRouter router = routers.computeIfAbsent(node, this::seek);
        List<CompletableFuture<?>> results = new ArrayList<>();
        for (int batches = 1 + random.nextInt(3); batches > 0; batches--) {
            log.get(random.nextInt(PARTITIONS)).add(newMessage());
            results.add(router.submit(poll(node, batches == 1, lingers), node.replica.budget.reserve()));
        }
        node.finish(results, router::flush);
        results.forEach(result -> trace.add("a batch -> " + Futures.failureOf(result)));
        boolean stored = results.stream().noneMatch(CompletableFuture::isCompletedExceptionally);
        if (!stored) {
            routers.remove(node);
        }
        return stored;
    }

    private LogRouter seek(Node node) {
        IntStream.range(0, PARTITIONS).forEach(partition -> node.offsets.put(partition, offsetOf(partition)));
        return new LogRouter(node.replica.ingest, node.replica.budget, FIELD);
    }

    /** A batch seldom ends where one of another process did. */
    private SourceBatch poll(Node node, boolean toTheEnd, boolean lingers) {
        MessageArena messages = new MessageArena();
        List<OffsetRange> ranges = new ArrayList<>();
        for (int partition = 0; partition < PARTITIONS; partition++) {
            long from = node.offsets.get(partition);
            int first = (int) Math.max(0, from);
            int end = log.get(partition).size();
            int to = toTheEnd ? end : first + random.nextInt(end - first + 1);
            for (int offset = first; offset < to; offset++) {
                messages.add(
                        InputFormat.JSON,
                        ByteBuffer.wrap(log.get(partition).get(offset).getBytes(UTF_8)),
                        null,
                        partition,
                        offset,
                        0);
            }
            if (to != from) {
                ranges.add(new OffsetRange(LOG, partition, from, to));
                node.offsets.put(partition, (long) to);
            }
        }
        trace.add("polled "
                + ranges.stream()
                        .map(range -> range.partition() + ": " + range.from() + ".." + range.to())
                        .toList());
        return new SourceBatch(
                TABLE,
                new TopicOrigin(LOG, false),
                node.clock.instant(),
                messages,
                Map.of(),
                ranges,
                ErrorPolicy.DEAD_LETTER,
                lingers ? Pace.LINGER_AS_ROWS : Pace.PROMPT);
    }

    private void send(Node node, String body) {
        SourceBatch batch = new RequestOrigin("test")
                .batch(
                        TABLE,
                        node.clock.instant(),
                        Payload.of(InputFormat.JSON, body.getBytes(UTF_8)),
                        ChangeMode.DEFAULT,
                        body,
                        ErrorPolicy.REJECT_MALFORMED);
        CompletableFuture<?> result = new TableRouter(node.replica.ingest, node.replica.budget, FIELD)
                .submit(batch, node.replica.budget.reserve(), table -> true);
        node.finish(List.of(result));
        trace.add(body + " -> " + Futures.failureOf(result));
        if (!node.dead && !result.isCompletedExceptionally()) {
            unanswered.remove(body);
        }
    }

    private String newMessage() {
        StringBuilder message = new StringBuilder();
        for (int records = 1 + random.nextInt(2); records > 0; records--) {
            String kind = KINDS.get(random.nextInt(KINDS.size()));
            expected.computeIfAbsent(TABLE + (kind.isEmpty() ? "" : "_" + kind), table -> new ArrayList<>())
                    .add(++lastId);
            message.append("{\"id\":%d,\"kind\":\"%s\"}".formatted(lastId, kind));
        }
        return message.toString();
    }
}
