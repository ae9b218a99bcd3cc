package dev.firn.source.routing;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.value.FieldPath;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SourceId;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** For the sources that do not use a {@link Router} yet. It goes with the last of them. */
public final class LogRouter {
    private final BiFunction<TableName, SourceId, Router> open;
    private @Nullable Router router;

    public LogRouter(IngestService service, MemoryBudget budget, FieldPath field) {
        this(service, budget, field, ConcurrentHashMap.newKeySet());
    }

    public LogRouter(IngestService service, MemoryBudget budget, FieldPath field, Set<TableName> fedTables) {
        this.open = (base, source) ->
                TableRouter.routers(service).forOffsets(new FieldRule(field), budget, base, source, fedTables);
    }

    public CompletableFuture<?> submit(SourceBatch batch, Reservation memory) {
        if (router == null && batch.progress().isEmpty()) {
            memory.close();
            return CompletableFuture.allOf();
        }
        if (router == null) {
            router = open.apply(batch.table(), ((OffsetRange) batch.progress().get(0)).source());
        }
        return router.submit(batch, memory, null, Set.of()).outcome().thenApply(outcome -> {
            if (outcome instanceof Outcome.Failure failure
                    && failure.error() instanceof BatchRejectedException rejected
                    && rejected.why() == BatchRejectedException.Cause.ROLLED_BACK) {
                throw new RolledBackException(rejected.getMessage());
            }
            return outcome.orThrow();
        });
    }

    public void flush() {
        if (router != null) {
            router.flush();
        }
    }
}
