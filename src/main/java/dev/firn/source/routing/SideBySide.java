package dev.firn.source.routing;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.batch.TablePausedException;
import dev.firn.model.table.TableName;
import dev.firn.table.dedup.Progress;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The order for requests and queues: all parts go side by side, and the base is one table among the others. Each part carries
 * the idempotency keys of its messages, so a repeat of the batch completes what is missing.
 *
 * <p>A repeat without keys stores its parts again. So no part is begun if one of the tables is known to refuse its own.
 */
final class SideBySide implements CommitOrder {
    private final IngestService ingest;
    private final NewTables newTables;
    private final Executor threads;
    private final Function<TableName, List<? extends Progress>> progressOf;

    SideBySide(
            IngestService ingest,
            NewTables newTables,
            Executor threads,
            Function<TableName, List<? extends Progress>> progressOf) {
        this.ingest = ingest;
        this.newTables = newTables;
        this.threads = threads;
        this.progressOf = progressOf;
    }

    /** A part may wait for memory and be submitted again, and a part of the next batch must not overtake it meanwhile. */
    @Override
    public boolean allowsOverlap() {
        return false;
    }

    @Override
    public @Nullable Set<TableName> fedTables() {
        return null;
    }

    @Override
    public CompletableFuture<PartOutcomes> store(
            SourceBatch batch, SortedMap<TableName, SourceBatch> parts, RoutedBatch routed) {
        if (!batch.pace().lingers()) {
            // A request is refused whole if the budget has no room for its rows. A queue's listener has asked already.
            routed.memory().grow(2 * batch.payloadBytes());
            routed.memory().shrink(2 * batch.payloadBytes());
        }
        return newTables
                .requireCreatable(parts.keySet())
                .thenCompose(checked -> requireNotPaused(parts.keySet()))
                .thenCompose(checked -> new PartQueue(parts.values(), part -> submit(part, routed), threads).start());
    }

    private CompletableFuture<Outcome> submit(SourceBatch part, RoutedBatch routed) {
        SourceBatch withProgress;
        try {
            withProgress = part.with(progressOf.apply(part.table()), part.pace());
        } catch (RuntimeException e) {
            return CompletableFuture.completedFuture(Outcome.of(e));
        }
        return routed.fill(ingest.takePlace(part.table(), null), withProgress);
    }

    /** Reads each table that was last seen paused again, as an operator may have resumed it through another replica. */
    private CompletableFuture<?> requireNotPaused(Collection<TableName> tables) {
        return CompletableFuture.allOf(tables.stream()
                .filter(ingest::isPaused)
                .map(table -> ingest.refresh(table).thenRun(() -> {
                    if (ingest.isPaused(table)) {
                        throw new TablePausedException(table);
                    }
                }))
                .toArray(CompletableFuture[]::new));
    }
}
