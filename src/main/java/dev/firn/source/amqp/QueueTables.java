package dev.firn.source.amqp;

import dev.firn.ingest.IngestService;
import dev.firn.model.table.TableName;
import dev.firn.record.format.ChangeMode;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.source.driver.Destination;
import dev.firn.source.driver.TableDestination;
import dev.firn.source.routing.Routers;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.dedup.Progress;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The table that a queue's route feeds, or with {@code route-by} all of them. */
record QueueTables(AmqpRoute route, IngestService ingest, OpenTables tables, Routers routers) {
    /** What the commit of these messages to the route's own table must check. */
    List<Progress> progressOf(List<AmqpMessage> messages, ReaderFence fence) {
        // A route that deduplicates looks up every id, so a late commit can double nothing.
        List<AmqpMessage> withIds = messages.stream()
                .filter(message -> message.hasId() && !route.deduplicate())
                .toList();
        return progressOf(
                route.tableName(),
                route.routeBy() != null
                        ? fence.ofOnlyReader()
                        : fence.of(!withIds.isEmpty(), withIds.stream().anyMatch(AmqpMessage::mayBeStored)));
    }

    Destination destination(MemoryBudget budget, ReaderFence fence) {
        return route.rule()
                .<Destination>map(
                        rule -> routers.forQueue(rule, budget, table -> progressOf(table, fence.ofOnlyReader())))
                .orElseGet(() -> new TableDestination(ingest, route.tableName()));
    }

    /** Whether the route has one table, which is so busy that the journal answers for it. */
    boolean journalTakesBatches() {
        return route.routeBy() == null && ingest.usesJournal(route.tableName());
    }

    /**
     * Whether the messages may be for an upsert table. With {@code route-by}, only their records could tell. A route with
     * {@code op} or {@code envelope} waits for its table to get a key.
     */
    boolean needOneReader() {
        return route.routeBy() != null
                || !route.mode().equals(ChangeMode.DEFAULT)
                || ingest.mayUpsert(route.tableName());
    }

    /**
     * Reads a table from the catalog in the background, and gives its name if it is paused.
     *
     * @param refusing the table whose pause last held the route up. It is read in place of the route's own while it is paused
     */
    CompletableFuture<Optional<TableName>> findPaused(Optional<TableName> refusing) {
        TableName table = refusing.filter(ingest::isPaused).orElseGet(route::tableName);
        return ingest.refresh(table).thenApply(read -> Optional.of(table).filter(ingest::isPaused));
    }

    private List<Progress> progressOf(TableName table, Progress fence) {
        return List.of(fence, new FedTable(route.queue(), table, tables));
    }
}
