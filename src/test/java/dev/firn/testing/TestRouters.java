package dev.firn.testing;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.format.ChangeMode;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.routing.FieldRule;
import dev.firn.source.routing.RoutedBatch;
import dev.firn.source.routing.Router;
import dev.firn.source.routing.Routers;
import dev.firn.table.dedup.SourceId;
import java.util.Set;
import java.util.SortedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Routes by a field through a {@link Replica}. */
public final class TestRouters {
    private TestRouters() {}

    public static Routers of(Replica replica) {
        return new Routers(
                replica.ingest,
                replica.tables,
                replica.ddl,
                new BatchDecoder(Replica.LIMITS, Replica.TRANSFORMS),
                replica.writer);
    }

    /** Routes a request's batch. The result fails with what the HTTP route would report. */
    public static CompletableFuture<SortedMap<TableName, IngestResult>> request(
            Replica replica, String field, SourceBatch batch, Reservation memory) {
        RoutedBatch routed = of(replica).forRequest(rule(field), replica.budget).submit(batch, memory, null, Set.of());
        return routed.outcome().thenApply(outcome -> routed.resultsOrThrow());
    }

    /** The router of a reader that has just sought to the base's offsets, and knows of no other table. */
    public static Router forOffsets(Replica replica, String field, TableName base, SourceId source) {
        return of(replica).forOffsets(rule(field), replica.budget, base, source, ConcurrentHashMap.newKeySet());
    }

    /** Submits a batch while no other is in flight. The result fails with the error of a batch that is not stored. */
    public static CompletableFuture<IngestResult> submit(Router router, SourceBatch batch, Reservation memory) {
        return Replica.resultOf(router.submit(batch, memory, null, Set.of()).outcome());
    }

    private static FieldRule rule(String field) {
        return FieldRule.parse(field, ChangeMode.DEFAULT);
    }
}
