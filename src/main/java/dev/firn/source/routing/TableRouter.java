package dev.firn.source.routing;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.value.FieldPath;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import java.util.Set;
import java.util.SortedMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/** For the sources that do not use a {@link Router} yet. It goes with the last of them. */
public final class TableRouter {
    private final Router router;
    private Predicate<TableName> wanted = table -> true;

    public TableRouter(IngestService service, MemoryBudget budget, FieldPath field) {
        RoutingRule rule = (batch, fed, decoder, memory) -> {
            SortedMap<TableName, SourceBatch> parts = new FieldRule(field).split(batch, fed, decoder, memory);
            parts.keySet().removeIf(wanted.negate());
            return parts;
        };
        this.router = routers(service).forRequest(rule, budget);
    }

    static Routers routers(IngestService service) {
        return new Routers(service, service.tables, service.ddl, service.decoder, service.writer);
    }

    public static FieldPath field(String routeBy, ChangeMode mode) {
        return FieldRule.parse(routeBy, mode).field();
    }

    @SuppressWarnings("FutureReturnValueIgnored")
    public CompletableFuture<SortedMap<TableName, IngestResult>> submit(
            SourceBatch batch, Reservation memory, Predicate<TableName> wanted) {
        this.wanted = wanted;
        RoutedBatch routed = router.submit(batch, memory, null, Set.of());
        CompletableFuture<SortedMap<TableName, IngestResult>> result =
                routed.outcome().thenApply(outcome -> routed.resultsOrThrow());
        result.whenComplete((done, failure) -> routed.outcome().cancel(false));
        return result;
    }

    public void flush() {
        router.flush();
    }
}
