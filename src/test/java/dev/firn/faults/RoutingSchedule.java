package dev.firn.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.testing.TestRouters;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** Processes route a log and keyed requests to tables that they create. Afterwards each record must be in its table once. */
final class RoutingSchedule extends Schedule {
    private static final String FIELD = "kind";
    private static final List<String> KINDS = List.of("a", "a", "a", "b", "b", "b", "", "rare");
    // With this field, a record is so large that the journal stages it in a file.
    private static final String FILLER = "\"filler\":\"" + " ".repeat(300_000) + "\",";
    private static final int ACTS = 4;

    private final List<String> unanswered = new ArrayList<>();
    private final Map<String, List<Object>> expected = new TreeMap<>();
    private long lastId;

    RoutingSchedule(Setup setup) {
        super(setup);
    }

    @Override
    void run() {
        if (journal == null) {
            outsider.declare(TABLE.toString(), "{}");
        } else {
            tables().forEach(table ->
                    outsider.declare(table.toString(), "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}]}"));
        }
        Node last = actUnderFaults(ACTS);
        lateSwaps.arriveAll();
        List.copyOf(unanswered).forEach(body -> send(last, body));
        assertThat(unanswered).as("requests that fail without any fault").isEmpty();
        settle(last);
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
            request(node);
        }
    }

    @Override
    void request(Node node) {
        if (unanswered.isEmpty() || random.nextBoolean()) {
            String body = newMessage() + "\n" + newMessage();
            unanswered.add(journal != null && random.nextInt(4) == 0 ? "{" + FILLER + body.substring(1) : body);
        }
        send(node, unanswered.get(random.nextInt(unanswered.size())));
    }

    /** The other tables stay quiet, so one request may be partly journaled and partly committed. */
    @Override
    List<TableName> tables() {
        return List.of(TABLE, TableName.parse(TABLE + "_a"));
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
        String key = body.replace(" ", "");
        SourceBatch batch = httpRequest(node, key, ChangeMode.DEFAULT, List.of(body));
        CompletableFuture<?> result = TestRouters.request(node.replica, FIELD, batch, node.memoryFor(batch));
        node.finish(List.of(result));
        trace.add(key + " -> " + Futures.failureOf(result));
        if (!node.dead && !result.isCompletedExceptionally()) {
            unanswered.remove(body);
        }
    }

    private String newMessage() {
        StringJoiner message = new StringJoiner("\n");
        for (int records = 1 + random.nextInt(2); records > 0; records--) {
            String kind = KINDS.get(random.nextInt(KINDS.size()));
            expected.computeIfAbsent(TABLE + (kind.isEmpty() ? "" : "_" + kind), table -> new ArrayList<>())
                    .add(++lastId);
            message.add("{\"id\":%d,\"kind\":\"%s\"}".formatted(lastId, kind));
        }
        return message.toString();
    }
}
