package dev.firn.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.Outcome;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.record.format.ChangeMode;
import dev.firn.testing.Replica;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/** Processes take requests, drain a log, replay dead letters, convert a column and run maintenance. */
final class AppendSchedule extends Schedule {
    private static final int ACTS = 5;

    private record Request(String key, List<String> records) {}

    private final boolean deduplicated;
    private final boolean adapting;
    private final ExpectedRecords expected;
    private final List<Request> requests = new ArrayList<>();
    private final List<Request> unanswered = new ArrayList<>();

    /** Without {@code deduplicated}, batches carry no keys and no offsets. */
    AppendSchedule(Setup setup, boolean deduplicated) {
        super(setup);
        this.deduplicated = deduplicated;
        this.adapting = setup.seed() % 4 == 3;
        this.expected = new ExpectedRecords(random, adapting);
    }

    @Override
    void act(Node node) {
        int act = random.nextInt(14);
        trace.add("act " + act);
        if (act < 4) {
            request(node);
        } else if (act < 9) {
            consume(node, random.nextInt(PARTITIONS));
        } else if (act < 10) {
            replay(node);
        } else if (act < 12) {
            maintain(node);
        } else {
            convert(node);
        }
    }

    @Override
    void request(Node node) {
        send(
                node,
                Stream.generate(this::someRequest).limit(1 + random.nextInt(2)).toList());
    }

    @Override
    void requestAnew(Node node) {
        send(node, List.of(newRequest()));
    }

    @Override
    void run() throws IOException {
        outsider.declare(TABLE.toString(), """
                {"columns": [{"name": "id", "type": "long"}, {"name": "n", "type": "int"}, {"name": "c", "type": "long"}],
                 "properties": {"commit.manifest.min-count-to-merge": "4", "firn.history.max-snapshots": "2",
                                "gc.enabled": "%s", "firn.schema.on-mismatch": "%s"}}""".formatted(mayDeleteFiles(), adapting ? "adapt" : "dead-letter"));
        Node last = actUnderFaults(ACTS);
        send(last, List.copyOf(unanswered));
        settle(last);
        assertThat(unanswered).as("requests that fail without any fault").isEmpty();
        drainLog(last);
        finishConversion(last);
        boolean replayed = random.nextBoolean();
        if (replayed) {
            assertThat(replay(last)).as("a replay without any fault succeeds").isTrue();
        }
        sometimesSweep(last);
        expected.check(outsider, replayed);
        checkFiles();
    }

    private Request someRequest() {
        if (!unanswered.isEmpty() && random.nextInt(3) > 0) {
            return unanswered.get(random.nextInt(unanswered.size()));
        } else if (!requests.isEmpty() && random.nextInt(4) == 0) {
            return requests.get(random.nextInt(requests.size()));
        }
        return newRequest();
    }

    private Request newRequest() {
        Request request = new Request(
                "key-" + requests.size(),
                journal == null
                        ? newRecords()
                        : newRecords().stream().map(journal::sometimesLarge).toList());
        requests.add(request);
        unanswered.add(request);
        return request;
    }

    private void send(Node node, List<Request> batch) {
        if (journal != null) {
            // Not between two requests, as the first would then be committed with no fault.
            journal.makeBusy(node);
        }
        List<CompletableFuture<IngestResult>> results =
                batch.stream().map(request -> submit(node, request)).toList();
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

    private void consume(Node node, int partition) {
        newRecords().forEach(record -> log.add(partition, record));
        read(node, partition);
    }

    /** Returns whether it got to the end of the log. */
    private boolean read(Node node, int partition) {
        int faultsBefore = faults;
        LogReader reader =
                readerOf(node, partition, deduplicated ? LogReader.Offsets.COMMITTED : LogReader.Offsets.LEFT_OUT);
        Optional<Outcome.Failure> failure = reader.read();
        if (failure.isPresent() && faults == faultsBefore) {
            assertThat(failure.get().error())
                    .as("the failure of a read that met no fault")
                    .isInstanceOfSatisfying(
                            BatchRejectedException.class,
                            e -> assertThat(e.why())
                                    .isIn(
                                            BatchRejectedException.Cause.OFFSET_MISMATCH,
                                            BatchRejectedException.Cause.MESSAGES_NEEDED));
        }
        expected.acknowledge(reader.acknowledged);
        expected.acknowledge(log.before(partition, offsetOf(partition)));
        return failure.isEmpty();
    }

    /** Once the faults have ended, a process that seeks to the table's offsets gets to the end of the log. */
    private void drainLog(Node node) {
        node.readers.values().forEach(LogReader::interrupt);
        for (int partition = 0; partition < PARTITIONS; partition++) {
            for (String record : newRecords()) {
                log.add(partition, record);
            }
            if (!read(node, partition)) {
                // A batch without its messages is sent back if the columns change under it. The second reading keeps
                // them.
                read(node, partition);
            }
            if (deduplicated) {
                assertThat(offsetOf(partition))
                        .as("the offset of partition %d", partition)
                        .isEqualTo(log.end(partition));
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

    private boolean replay(Node node) {
        return succeeds(node, () -> {
            node.replica.declare(TABLE.toString(), "{\"columns\": [{\"name\": \"n\", \"type\": \"long\"}]}");
            return node.replica.replay.run(TABLE);
        });
    }

    private CompletableFuture<IngestResult> submit(Node node, Request request) {
        if (journal != null) {
            return node.submit(httpRequest(node, request.key(), ChangeMode.DEFAULT, request.records()));
        }
        return node.replica.submit(
                TABLE.toString(),
                Replica.Mode.QUEUE,
                deduplicated ? request.key() : null,
                List.of(),
                request.records().toArray(String[]::new));
    }

    private boolean isAcknowledged(Node node, CompletableFuture<IngestResult> result, List<String> records) {
        trace.add(records.toString().replace(" ", "") + " -> "
                + result.handle((done, failure) -> done != null ? done : failure)
                        .join());
        if (node.dead || result.isCompletedExceptionally()) {
            return false;
        }
        expected.acknowledge(records);
        return true;
    }

    private List<String> newRecords() {
        return Stream.generate(expected::newRecord).limit(1 + random.nextInt(3)).toList();
    }
}
