package dev.firn.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.MessageChanges;
import dev.firn.ingest.batch.Outcome;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.ChangeMode.Operation;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.table.dedup.CommitValidator;
import dev.firn.table.dedup.IdempotencyKey;
import dev.firn.table.dedup.Receipt;
import dev.firn.testing.Replica;
import dev.firn.testing.TableModel;
import dev.firn.testing.TableModel.Change;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Processes upsert, patch and delete a few keys, and run maintenance. Afterwards the table must equal a map to which the
 * changes were applied in order. Requests race for the same keys, and their receipts say in which order they were
 * committed. Each partition of the log has keys of its own.
 */
final class UpsertSchedule extends Schedule {
    private static final int ACTS = 6;
    private static final int KEYS = 5;
    private static final Operation[] OPERATIONS = {Operation.UPSERT, Operation.UPSERT, Operation.PATCH, Operation.DELETE
    };

    private record Request(IdempotencyKey key, List<Change> changes) {}

    private final int formatVersion;
    private final TableModel model;
    private final List<Request> requests = new ArrayList<>();
    private final List<Request> unanswered = new ArrayList<>();
    private final List<List<Change>> logged = new ArrayList<>();

    UpsertSchedule(Setup setup) {
        super(setup);
        this.formatVersion = 2 + (int) (setup.seed() % 2);
        this.model = new TableModel(setup.seed() % 4 >= 2);
    }

    @Override
    void run() throws IOException {
        Stream.generate(ArrayList<Change>::new).limit(PARTITIONS).forEach(logged::add);
        outsider.declare(TABLE.toString(), model.declaration(formatVersion, """
                "commit.manifest.min-count-to-merge": "4", "firn.history.max-snapshots": "2", "gc.enabled": "%s\"""".formatted(mayDeleteFiles())));
        List<Change> first = LongStream.range(0, KEYS * (PARTITIONS + 1))
                .mapToObj(id -> TableModel.randomChange(random, Operation.UPSERT, id))
                .toList();
        outsider.append(TABLE.toString(), first.stream().map(Change::json).toArray(String[]::new));
        first.forEach(model::apply);

        Node last = actUnderFaults(ACTS);
        List.copyOf(unanswered).forEach(request -> send(last, request));
        lateSwaps.arriveAll();
        assertThat(unanswered).as("requests that fail without any fault").isEmpty();
        last.readers.values().forEach(LogReader::interrupt);
        for (int partition = 0; partition < PARTITIONS; partition++) {
            Optional<Outcome.Failure> failure = consume(last, partition);
            // A batch that has given up its messages is sent back behind a refused patch, and is then read again.
            for (int tries = 0; tries < log.end(partition) && isSentBack(failure); tries++) {
                failure = readerOf(last, partition, LogReader.Offsets.COMMITTED).read();
            }
            assertThat(offsetOf(partition))
                    .as("the offset of partition %d", partition)
                    .isEqualTo(log.end(partition));
            logged.get(partition).forEach(model::apply);
        }
        applyRequestsInCommitOrder();
        sometimesSweep(last);
        model.check(outsider, TABLE.toString());
        checkFiles();
    }

    @Override
    void act(Node node) {
        int act = random.nextInt(10);
        trace.add("act " + act);
        if (act < 5) {
            send(node, someRequest());
        } else if (act < 8) {
            consume(node, random.nextInt(PARTITIONS));
        } else {
            maintain(node);
        }
    }

    private Request someRequest() {
        if (!unanswered.isEmpty() && random.nextBoolean()) {
            return unanswered.get(random.nextInt(unanswered.size()));
        } else if (!requests.isEmpty() && random.nextInt(5) == 0) {
            return requests.get(random.nextInt(requests.size()));
        }
        List<Change> changes = newChanges(0);
        if (changes.stream().anyMatch(change -> change.operation() == Operation.PATCH)) {
            // Whether a patch found its row is known only from the receipt's count, so it goes alone.
            changes = changes.subList(0, 1);
        }
        Request request = new Request(IdempotencyKey.ofKeyAndBody("key-" + requests.size(), new byte[0]), changes);
        requests.add(request);
        unanswered.add(request);
        return request;
    }

    private void send(Node node, Request request) {
        if (isAcknowledged(node, request)) {
            unanswered.remove(request);
        }
    }

    private static boolean isSentBack(Optional<Outcome.Failure> ended) {
        return ended.filter(failure -> failure.is(Outcome.Reason.SENT_BACK)).isPresent();
    }

    private Optional<Outcome.Failure> consume(Node node, int partition) {
        List<Change> changes = Stream.concat(newChanges(partition + 1).stream(), newChanges(partition + 1).stream())
                .toList();
        logged.get(partition).addAll(changes);
        changes.forEach(change -> log.add(partition, change.json(), ChangeMode.of(change.operation())));
        return readerOf(node, partition, LogReader.Offsets.COMMITTED).read();
    }

    /** All changes of a request have one operation. */
    private boolean isAcknowledged(Node node, Request request) {
        MessageArena arena = new MessageArena(
                MessageChanges.of(ChangeMode.of(request.changes().get(0).operation())));
        byte[] lines = request.changes().stream()
                .map(Change::json)
                .collect(Collectors.joining("\n"))
                .getBytes(UTF_8);
        arena.add(Payload.of(InputFormat.NDJSON, lines), null, MessageArena.NO_TIMESTAMP);
        CompletableFuture<IngestResult> result =
                node.replica.submit(TABLE.toString(), Replica.Mode.QUEUE, arena, Map.of(0, request.key()), List.of());
        node.finish(List.of(result));
        trace.add(request.changes() + " -> "
                + result.handle((done, failure) -> done != null ? done : failure)
                        .join());
        return !node.dead && !result.isCompletedExceptionally();
    }

    private List<Change> newChanges(int source) {
        Operation operation = OPERATIONS[random.nextInt(OPERATIONS.length)];
        return Stream.generate(
                        () -> TableModel.randomChange(random, operation, (long) source * KEYS + random.nextInt(KEYS)))
                .limit(1 + random.nextInt(3))
                .toList();
    }

    private void applyRequestsInCommitOrder() {
        SortedMap<Long, List<Change>> byCommit = new TreeMap<>();
        outsider.tables.get(TABLE).commit(attempt -> {
            for (Request request : requests) {
                Receipt receipt = new CommitValidator(attempt, outsider.receipts)
                        .receiptsOf(List.of(request.key()))
                        .get(0);
                byCommit.put(receipt.commit(), receipt.rejected() == 0 ? request.changes() : List.of());
            }
            return true;
        });
        assertThat(byCommit).as("the commits of requests").hasSameSizeAs(requests);
        byCommit.values().forEach(changes -> changes.forEach(model::apply));
    }
}
