package dev.firn.source.routing;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.PartlyStoredException;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.batch.TablePausedException;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.value.FieldPath;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.text.Excerpts;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/**
 * The step before {@link IngestService} that sends each record of a request or a queue to the table which a field names.
 * Each table takes its part as a batch of its own, with the keys of its messages, so a repeat completes what is missing.
 */
public final class TableRouter {
    private final IngestService service;
    private final MemoryBudget budget;
    private final FieldPath field;
    private final Set<TableName> written = ConcurrentHashMap.newKeySet();

    public TableRouter(IngestService service, MemoryBudget budget, FieldPath field) {
        this.service = service;
        this.budget = budget;
        this.field = field;
    }

    /**
     * The field of a {@code route-by} parameter or setting.
     *
     * @throws IllegalArgumentException with a message that starts with {@code route-by}
     */
    public static FieldPath field(String routeBy, ChangeMode mode) {
        if (mode.envelope() != ChangeMode.Envelope.NONE) {
            throw new IllegalArgumentException(
                    "route-by beside an envelope, whose deletes need not hold the field: leave one out");
        }
        return FieldPath.parse(routeBy)
                .orElseThrow(() -> new IllegalArgumentException(
                        "route-by '%s': give one field's name, with dots between nested names"
                                .formatted(Excerpts.of(routeBy))));
    }

    /**
     * Stores each table's part whole or not at all, once it is known that all new tables may be created. The result
     * fails as that of {@link IngestService#submit} does, or with {@link PartlyStoredException}.
     *
     * @param memory holds the messages' bytes, and is closed here when they are no longer needed
     * @param wanted is asked of every table before any is written. It may throw, or leave the table out
     */
    @SuppressWarnings("FutureReturnValueIgnored") // Both kinds of outcome go into the result.
    public CompletableFuture<SortedMap<TableName, IngestResult>> submit(
            SourceBatch batch, Reservation memory, Predicate<TableName> wanted) {
        CompletableFuture<SortedMap<TableName, IngestResult>> result = new CompletableFuture<>();
        try {
            SortedMap<TableName, SourceBatch> parts = split(batch, memory);
            parts.keySet().removeIf(wanted.negate());
            if (batch.pace() == Pace.PROMPT) {
                // A request for whose vectors there is no room is refused whole. A queue's listener has asked already.
                memory.grow(2 * batch.payloadBytes());
                memory.shrink(2 * batch.payloadBytes());
            }
            checkNewTables(parts.keySet())
                    .thenCompose(checked -> checkPauses(parts.keySet()))
                    .thenCompose(checked -> storeAll(parts, memory, result))
                    .whenComplete((stored, failure) -> {
                        memory.close();
                        if (failure == null) {
                            result.complete(stored);
                        } else {
                            result.completeExceptionally(Futures.unwrap(failure));
                        }
                    });
        } catch (RuntimeException | Error e) {
            memory.close();
            result.completeExceptionally(e);
        }
        return result;
    }

    /** Commits the waiting batches of all tables that have had one from here, without lingering. */
    public void flush() {
        written.forEach(service::flush);
    }

    SortedMap<TableName, SourceBatch> split(SourceBatch batch, Reservation memory) {
        return BatchSplitter.split(batch, field, service.decoder, memory);
    }

    /** Fails unless each of the tables exists, or all that do not may be created. */
    CompletableFuture<?> checkNewTables(Collection<TableName> tables) {
        List<TableName> unknown = tables.stream()
                .filter(table -> service.tables.known(table).isEmpty())
                .toList();
        return unknown.isEmpty()
                ? CompletableFuture.allOf()
                : CompletableFuture.runAsync(
                        () -> service.ddl.requireAutoCreatable(unknown), service.writer.executor());
    }

    /** Fails if one of the tables is known to be paused, or the others would get their parts again with each retry. */
    private CompletableFuture<?> checkPauses(Collection<TableName> tables) {
        return CompletableFuture.allOf(tables.stream()
                .filter(service::isPaused)
                .map(table -> service.refresh(table).thenRun(() -> {
                    if (service.isPaused(table)) {
                        throw new TablePausedException(table);
                    }
                }))
                .toArray(CompletableFuture[]::new));
    }

    /** Submits a part of the batch that holds {@code whole}. One that cannot fit beside that is too large. */
    CompletableFuture<IngestResult> store(SourceBatch part, Reservation whole) {
        written.add(part.table());
        return service.submitAfterLast(part, budget.reserve(budget.capacityBytes() - whole.bytes()));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // This only withdraws the parts once nobody waits for them.
    private CompletableFuture<SortedMap<TableName, IngestResult>> storeAll(
            SortedMap<TableName, SourceBatch> parts, Reservation memory, CompletableFuture<?> awaited) {
        if (awaited.isDone()) {
            throw new CancellationException();
        }
        RoutedParts storing = new RoutedParts(parts.values(), part -> store(part, memory), service.writer.executor());
        awaited.whenComplete((done, failure) -> storing.withdraw());
        return storing.start();
    }
}
