package dev.firn.api.http;

import dev.firn.api.access.Authorizer;
import dev.firn.api.access.Scope;
import dev.firn.ingest.IngestService;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.value.FieldPath;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.routing.TableRouter;
import dev.firn.table.commit.CommitSettings;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.security.concurrent.DelegatingSecurityContextRunnable;
import org.springframework.security.core.context.SecurityContext;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.stereotype.Component;
import org.springframework.web.server.ResponseStatusException;

/** Where a request's records go: to the table in its path, or with {@code route-by} to the tables that they name. */
@Component
final class AppendTarget {
    /** Stores one request's batch, and closes its memory. */
    interface Append {
        CompletableFuture<Appended> submit(SourceBatch batch, Reservation memory);
    }

    private final IngestService ingest;
    private final MemoryBudget budget;
    private final Authorizer access;
    private final long timeoutNanos;

    AppendTarget(IngestService ingest, MemoryBudget budget, Authorizer access, CommitSettings settings) {
        this.ingest = ingest;
        this.budget = budget;
        this.access = access;
        this.timeoutNanos = settings.timeout().toNanos();
    }

    /** Call this on the request's first thread, which alone knows the caller. */
    Append of(@Nullable String routeBy, ChangeMode mode) {
        if (routeBy == null) {
            return (batch, memory) -> ingest.submit(batch, memory)
                    .orTimeout(timeoutNanos, TimeUnit.NANOSECONDS)
                    .thenApply(outcome -> Appended.of(batch.table(), outcome.orThrow()));
        }
        TableRouter router = new TableRouter(ingest, budget, field(routeBy, mode));
        SecurityContext caller = SecurityContextHolder.getContext();
        return (batch, memory) -> router.submit(batch, memory, table -> requireWritable(table, caller))
                .orTimeout(timeoutNanos, TimeUnit.NANOSECONDS)
                .thenApply(results -> Appended.ofRouted(batch.table(), results));
    }

    private boolean requireWritable(TableName table, SecurityContext caller) {
        new DelegatingSecurityContextRunnable(() -> access.require(Scope.WRITE, table), caller).run();
        return true;
    }

    private static FieldPath field(String routeBy, ChangeMode mode) {
        try {
            return TableRouter.field(routeBy, mode);
        } catch (IllegalArgumentException e) {
            throw new ResponseStatusException(HttpStatus.BAD_REQUEST, "Invalid " + e.getMessage());
        }
    }
}
