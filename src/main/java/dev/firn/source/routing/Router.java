package dev.firn.source.routing;

import dev.firn.ingest.IngestService;
import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.Outcome;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.source.driver.Destination;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Splits each batch of one source among many tables. A {@link RoutingRule} picks each record's table, and a {@link
 * CommitOrder} stores the parts. The batch's own table is called the base.
 *
 * <p>Each part is stored whole or not at all, but the tables commit separately. So a batch that fails may be in some of them,
 * and {@link RoutedBatch#storedIn} says in which.
 */
public final class Router implements Destination {
    private final RoutingRule rule;
    private final CommitOrder order;
    private final BaseTables bases;
    private final IngestService ingest;
    private final BatchDecoder decoder;
    private final MemoryBudget budget;
    private final Set<TableName> writtenTables = ConcurrentHashMap.newKeySet();

    Router(
            RoutingRule rule,
            CommitOrder order,
            BaseTables bases,
            IngestService ingest,
            BatchDecoder decoder,
            MemoryBudget budget) {
        this.rule = rule;
        this.order = order;
        this.bases = bases;
        this.ingest = ingest;
        this.decoder = decoder;
        this.budget = budget;
    }

    @Override
    public RoutedBatch submit(
            SourceBatch batch, Reservation memory, @Nullable Submission after, Set<TableName> storedIn) {
        boolean isBarrier = !order.allowsOverlap() || (batch.size() > 0 && rule.isProvisional(batch.messages(), 0));
        RoutedBatch routed = new RoutedBatch(batch.table(), isBarrier, storedIn, memory, budget, writtenTables::add);
        try {
            requireMayFollow(after, batch.table());
            SortedMap<TableName, SourceBatch> parts =
                    rule.split(batch, () -> bases.get(batch.table()), order.fedTables(), decoder, memory);
            parts.keySet().removeAll(storedIn);
            routed.endWith(order.store(batch, parts, routed));
        } catch (RuntimeException | Error e) {
            routed.fail(e);
        }
        return routed;
    }

    /**
     * Keeps {@linkplain RoutingRule#isProvisional provisional} messages in batches of their own, which are barriers. So no
     * other table moves its position past such a message before the base has its dead letter. That table would skip the
     * message if it were read again and then belonged there.
     */
    @Override
    public int endOfBatch(MessageArena messages, int from, int to) {
        if (!order.allowsOverlap() || from == to) {
            return to;
        }
        boolean isProvisional = rule.isProvisional(messages, from);
        int end = from + 1;
        while (end < to && rule.isProvisional(messages, end) == isProvisional) {
            end++;
        }
        return end;
    }

    @Override
    public void flush() {
        writtenTables.forEach(ingest::flush);
    }

    @Override
    public void recheck() {
        writtenTables.forEach(ingest::recheck);
    }

    @Override
    public CompletableFuture<Boolean> freeMemory() {
        List<CompletableFuture<Boolean>> tables =
                writtenTables.stream().map(ingest::freeMemory).toList();
        return CompletableFuture.allOf(tables.toArray(CompletableFuture[]::new))
                .thenApply(all -> tables.stream().anyMatch(CompletableFuture::join));
    }

    @Override
    public boolean fansOut() {
        return true;
    }

    /** Places keep the order within each table. They cannot stop a part for a table that the earlier batch had none for. */
    private static void requireMayFollow(@Nullable Submission after, TableName base) {
        if (after == null) {
            return;
        }
        boolean mayFollow = after.outcome().isDone()
                ? after.outcome().exceptionally(Outcome::of).join() instanceof Outcome.Stored
                : !after.isBarrier();
        if (!mayFollow) {
            throw new BatchRejectedException(
                    BatchRejectedException.Cause.OUT_OF_TURN,
                    "Cannot route from %s, as the batch before is not stored".formatted(base));
        }
    }
}
