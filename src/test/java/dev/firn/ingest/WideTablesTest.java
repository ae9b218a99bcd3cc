package dev.firn.ingest;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.RequestOrigin;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.Limits;
import dev.firn.source.routing.PartOutcomes;
import dev.firn.source.routing.PartQueue;
import dev.firn.source.routing.PartlyStoredException;
import dev.firn.testing.Replica;
import dev.firn.testing.TestRouters;
import dev.firn.testing.TwoReplicas;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.springframework.util.unit.DataSize;

/** What a table's columns cost, however small the batch. */
class WideTablesTest extends TwoReplicas {
    @Test
    void waitingBatchesPayForTheirTablesColumnsOnce() {
        one.append(TABLE, wideRow(0, 300));
        await().until(() -> one.budget.usedBytes() == 0);

        one.submit(TABLE, Replica.Mode.QUEUE, null, List.of(), "{\"k\":1}");
        long withOne = one.budget.usedBytes();
        one.submit(TABLE, Replica.Mode.QUEUE, null, List.of(), "{\"k\":2}");

        assertThat(withOne).isGreaterThan(300 * 1000);
        assertThat(one.budget.usedBytes() - withOne).isLessThan(10_000);
        one.ingest.flush(NAME);
        await().until(() -> one.budget.usedBytes() == 0);
    }

    @Test
    void requestForMoreTablesThanFitTheBudgetTogetherIsStoredInTurns() {
        DataSize size = DataSize.ofMegabytes(32);
        Limits limits = new Limits(size, size, 64, 2000, 1000, DataSize.ofMegabytes(1));
        String body = IntStream.range(0, 16).mapToObj(k -> wideRow(k, 50)).collect(Collectors.joining("\n"));
        try (Replica small = new Replica(store.store(), clock, Replica.UNPACED, limits)) {
            Map<TableName, IngestResult> results =
                    Replica.await(TestRouters.request(small, "k", request(NAME, body), small.budget.reserve()));

            assertThat(results).hasSize(16);
            assertThat(results.keySet())
                    .allMatch(table -> two.rows(table.toString()).size() == 1);
            await().until(() -> small.budget.usedBytes() == 0);
        }
    }

    @Test
    void partsStartAFewAtATimeAndTheReplyListsOnlySoManyColumns() {
        List<SourceBatch> parts = IntStream.range(100, 200)
                .mapToObj(number -> request(TableName.parse(TABLE + number), "{}"))
                .toList();
        List<CompletableFuture<Outcome>> started = new ArrayList<>();
        List<String> added = IntStream.range(0, 1000).mapToObj(i -> "c" + i).toList();

        CompletableFuture<? extends Map<TableName, IngestResult>> results = new PartQueue(
                        parts,
                        part -> {
                            started.add(new CompletableFuture<>());
                            return started.get(started.size() - 1);
                        },
                        Runnable::run)
                .start()
                .thenApply(PartOutcomes::orThrow);

        for (int ended = 0; ended < parts.size(); ended++) {
            assertThat(started).hasSize(Math.min(parts.size(), ended + PartQueue.MAX_COMMITTING));
            started.get(ended)
                    .complete(new Outcome.Stored(
                            new IngestResult(1, 0, false, 1L, List.of(), 0, 0, 0, 0, added, List.of(), true)));
        }
        assertThat(results.join().values())
                .hasSize(100)
                .filteredOn(result -> result.addedColumns().isEmpty())
                .hasSize(90)
                .allMatch(result -> result.warnings().get(0).startsWith("Added 1000 columns"));
    }

    @Test
    void partThatFindsTheBudgetFullIsRefusedOnlyOnceItHasRunAlone() {
        List<CompletableFuture<Outcome>> started = new ArrayList<>();
        CompletableFuture<?> results = new PartQueue(
                        List.of(request(NAME, "{}"), request(TableName.parse(TABLE + "_b"), "{}")),
                        part -> {
                            started.add(new CompletableFuture<>());
                            return started.get(started.size() - 1);
                        },
                        Runnable::run)
                .start()
                .thenApply(PartOutcomes::orThrow);

        started.get(0).complete(new Outcome.Stored(new IngestResult(1, 0, false, 1L, List.of())));
        started.get(1).complete(Outcome.of(new BudgetFullException()));
        assertThat(started).hasSize(3);

        started.get(2).complete(Outcome.of(new BudgetFullException()));
        assertThat(Futures.failureOf(results)).isInstanceOf(PartlyStoredException.class);
    }

    private SourceBatch request(TableName table, String body) {
        return new RequestOrigin("test")
                .batch(
                        table,
                        clock.instant(),
                        Payload.of(InputFormat.NDJSON, body.getBytes(UTF_8)),
                        ChangeMode.DEFAULT,
                        null,
                        ErrorPolicy.REJECT_MALFORMED);
    }

    private static String wideRow(int key, int columns) {
        return IntStream.range(0, columns)
                .mapToObj(column -> ",\"c%d\":1".formatted(column))
                .collect(Collectors.joining("", "{\"k\":" + key, "}"));
    }
}
