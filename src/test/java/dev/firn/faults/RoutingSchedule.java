package dev.firn.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.RequestOrigin;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.testing.TestRouters;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** Processes route a log and keyed requests to tables that they create. Afterwards each record must be in its table once. */
final class RoutingSchedule extends Schedule {
    private static final String FIELD = "kind";
    private static final List<String> KINDS = List.of("a", "a", "a", "b", "b", "b", "", "rare");
    private static final int ACTS = 4;

    private final List<String> unanswered = new ArrayList<>();
    private final Map<String, List<Object>> expected = new TreeMap<>();
    private long lastId;

    RoutingSchedule(Setup setup) {
        super(setup);
    }

    @Override
    void run() {
        outsider.declare(TABLE.toString(), "{}");
        Node last = actUnderFaults(ACTS);
        lateSwaps.arriveAll();
        List.copyOf(unanswered).forEach(body -> send(last, body));
        assertThat(unanswered).as("requests that fail without any fault").isEmpty();
        last.readers.values().forEach(LogReader::interrupt);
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

    /** Returns whether the log is stored to its end. */
    private boolean consume(Node node) {
        for (int messages = 1 + random.nextInt(3); messages > 0; messages--) {
            log.add(random.nextInt(PARTITIONS), newMessage());
        }
        LogReader reader = node.readers.computeIfAbsent(
                IntStream.range(0, PARTITIONS).boxed().toList(),
                partitions -> new LogReader(
                        this,
                        node,
                        partitions,
                        LogReader.Offsets.COMMITTED,
                        () -> TestRouters.forOffsets(node.replica, FIELD, TABLE, LOG)));
        return reader.read().isEmpty();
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
        CompletableFuture<?> result = TestRouters.request(node.replica, FIELD, batch, node.replica.budget.reserve());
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
