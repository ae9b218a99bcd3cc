package dev.firn.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.ChangeMode.Operation;
import dev.firn.testing.TableModel;
import dev.firn.testing.TableModel.Change;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Clients upsert, patch and delete rows through any process, of which some requests go to the journal and some wait for their
 * commits. Each client has keys of its own, and sends a new request only once its last was answered. So the table must end as
 * a map to which each client's changes were applied in the order of their sending.
 */
final class OrderSchedule extends Schedule {
    private static final int ACTS = 8;
    private static final int CLIENTS = 2;
    private static final int KEYS = 3;
    private static final List<Operation> OPERATIONS =
            List.of(Operation.UPSERT, Operation.UPSERT, Operation.PATCH, Operation.DELETE);

    private record Request(String key, Operation operation, List<String> records) {}

    private final int formatVersion;
    private final TableModel model = new TableModel(false);
    private final List<List<Request>> requestsByClient = new ArrayList<>();
    private final Set<Request> unanswered = new HashSet<>();
    private final Set<Long> liveIds = new HashSet<>();
    private int patchesWithoutRow;

    OrderSchedule(Setup setup) {
        super(setup);
        this.formatVersion = 2 + (int) (setup.seed() % 2);
    }

    @Override
    void run() throws IOException {
        Stream.generate(ArrayList<Request>::new).limit(CLIENTS).forEach(requestsByClient::add);
        outsider.declare(TABLE.toString(), model.declaration(formatVersion, """
                "firn.history.max-snapshots": "2", "gc.enabled": "%s\"""".formatted(mayDeleteFiles())));
        List<Change> first = LongStream.range(0, CLIENTS * KEYS)
                .mapToObj(id -> TableModel.randomChange(random, Operation.UPSERT, id))
                .toList();
        outsider.append(TABLE.toString(), first.stream().map(Change::json).toArray(String[]::new));
        first.forEach(this::expect);

        Node last = actUnderFaults(ACTS);
        requestsByClient.stream()
                .flatMap(List::stream)
                .filter(unanswered::contains)
                .forEach(request -> send(last, request));
        assertThat(unanswered).as("requests that fail without any fault").isEmpty();
        settle(last);
        sometimesSweep(last);
        model.check(outsider, TABLE.toString());
        assertThat(outsider.deadLetters(TABLE.toString()))
                .as("dead letters of patches that found no row")
                .hasSize(patchesWithoutRow);
        checkFiles();
    }

    @Override
    void act(Node node) {
        if (random.nextInt(3) == 0) {
            maintain(node);
        } else {
            request(node);
        }
    }

    @Override
    void request(Node node) {
        int client = random.nextInt(CLIENTS);
        List<Request> sent = requestsByClient.get(client);
        if (!sent.isEmpty() && unanswered.contains(sent.get(sent.size() - 1))) {
            send(node, sent.get(sent.size() - 1));
        } else if (!sent.isEmpty() && random.nextInt(6) == 0) {
            send(node, sent.get(random.nextInt(sent.size())));
        } else {
            Request request = newRequest(client);
            sent.add(request);
            unanswered.add(request);
            send(node, request);
        }
    }

    private Request newRequest(int client) {
        Operation operation = OPERATIONS.get(random.nextInt(OPERATIONS.size()));
        List<Change> changes = Stream.generate(
                        () -> TableModel.randomChange(random, operation, (long) client * KEYS + random.nextInt(KEYS)))
                .limit(1 + random.nextInt(3))
                .toList();
        changes.forEach(this::expect);
        String key = client + "-" + requestsByClient.get(client).size();
        trace.add(key + " is " + changes);
        return new Request(
                key,
                operation,
                changes.stream().map(Change::json).map(journal::sometimesLarge).toList());
    }

    private void expect(Change change) {
        model.apply(change);
        switch (change.operation()) {
            case PATCH -> patchesWithoutRow += liveIds.contains(change.id()) ? 0 : 1;
            case DELETE -> liveIds.remove(change.id());
            default -> liveIds.add(change.id());
        }
    }

    private void send(Node node, Request request) {
        trace.add("sends " + request.key());
        CompletableFuture<IngestResult> result =
                node.submit(httpRequest(node, request.key(), ChangeMode.of(request.operation()), request.records()));
        node.finish(List.of(result));
        trace.add(request.key() + " -> "
                + result.handle((done, failure) -> done != null ? done : failure)
                        .join());
        if (!node.dead && !result.isCompletedExceptionally()) {
            unanswered.remove(request);
        }
    }
}
