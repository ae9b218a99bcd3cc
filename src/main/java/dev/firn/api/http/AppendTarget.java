package dev.firn.api.http;

import dev.firn.api.access.Authorizer;
import dev.firn.api.access.Scope;
import dev.firn.api.access.WebhookDelivery;
import dev.firn.ingest.IngestService;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.routing.FieldRule;
import dev.firn.source.routing.RoutedBatch;
import dev.firn.source.routing.Router;
import dev.firn.source.routing.Routers;
import dev.firn.source.routing.RoutingRule;
import dev.firn.table.commit.CommitSettings;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Set;
import java.util.SortedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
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
    private final Routers routers;
    private final DryRunTarget dryRuns;
    private final MemoryBudget budget;
    private final Authorizer access;
    private final long timeoutNanos;

    AppendTarget(
            IngestService ingest,
            Routers routers,
            DryRunTarget dryRuns,
            MemoryBudget budget,
            Authorizer access,
            CommitSettings settings) {
        this.ingest = ingest;
        this.routers = routers;
        this.dryRuns = dryRuns;
        this.budget = budget;
        this.access = access;
        this.timeoutNanos = settings.timeout().toNanos();
    }

    /**
     * Chooses how to store a request's batch. Call this before the request goes asynchronous: only the thread that
     * received it has the caller's security context.
     */
    Append of(@Nullable String routeBy, ChangeMode mode) {
        return of(routeBy, mode, this::ifWritable);
    }

    /** The same for a webhook, whose secret opens every table that the route-by of its settings leads to. */
    Append of(WebhookDelivery delivery, ChangeMode mode) {
        return of(delivery.routeBy(), mode, UnaryOperator.identity());
    }

    /** What dead letters call the sender of the request that this thread has received. */
    String senderOf(HttpServletRequest request, @Nullable WebhookDelivery delivery) {
        if (delivery != null) {
            return request.getRemoteAddr() + " (" + delivery.sender() + ")";
        }
        String token = access.tokenName();
        return token == null ? request.getRemoteAddr() : request.getRemoteAddr() + " (token " + token + ")";
    }

    private Append of(@Nullable String routeBy, ChangeMode mode, UnaryOperator<RoutingRule> guard) {
        if (routeBy == null) {
            return (batch, memory) -> ingest.submit(batch, memory)
                    .orTimeout(timeoutNanos, TimeUnit.NANOSECONDS)
                    .thenApply(outcome -> Appended.of(batch.table(), outcome.orThrow()));
        }
        Router router = routers.forRequest(guard.apply(rule(routeBy, mode)), budget);
        return (batch, memory) -> {
            TableName base = batch.table();
            RoutedBatch routed = router.submit(batch, memory, null, Set.of());
            return routed.outcome()
                    .orTimeout(timeoutNanos, TimeUnit.NANOSECONDS)
                    .thenApply(outcome -> Appended.ofRouted(base, routed.resultsOrThrow()));
        };
    }

    /** As {@link #of(String, ChangeMode)}, but nothing is stored. */
    Append ofDryRun(@Nullable String routeBy, ChangeMode mode) {
        return dryRuns.of(routeBy == null ? null : ifWritable(rule(routeBy, mode)));
    }

    /** The same rule, but it refuses the whole batch unless the caller may write to every table that gets a part. */
    private RoutingRule ifWritable(RoutingRule rule) {
        SecurityContext caller = SecurityContextHolder.getContext();
        return (batch, base, fedTables, decoder, memory) -> {
            SortedMap<TableName, SourceBatch> parts = rule.split(batch, base, fedTables, decoder, memory);
            Runnable check = () -> parts.keySet().forEach(table -> access.require(Scope.WRITE, table));
            new DelegatingSecurityContextRunnable(check, caller).run();
            return parts;
        };
    }

    private static FieldRule rule(String routeBy, ChangeMode mode) {
        try {
            return FieldRule.parse(routeBy, mode);
        } catch (IllegalArgumentException e) {
            throw new ResponseStatusException(HttpStatus.BAD_REQUEST, "Invalid " + e.getMessage());
        }
    }
}
