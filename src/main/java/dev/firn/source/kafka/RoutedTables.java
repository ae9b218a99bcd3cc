package dev.firn.source.kafka;

import dev.firn.model.table.TableFeed;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.dedup.OffsetMetadata;
import dev.firn.table.dedup.SourceId;
import dev.firn.table.dedup.SourceOffsets;
import dev.firn.table.dedup.SourceOffsets.PartitionOffset;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.Executor;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.ForbiddenException;
import org.apache.iceberg.exceptions.NotFoundException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds the tables that {@code route-by} has fed from a topic, also if the route has it no longer. */
final class RoutedTables {
    private static final Logger LOG = LoggerFactory.getLogger(RoutedTables.class);

    private final OpenTables tables;
    private final Executor lookups;
    private final Ticker ticker;
    private @Nullable List<TableName> listing;
    private long listedNanos;

    RoutedTables(OpenTables tables, Executor lookups, Ticker ticker) {
        this.tables = tables;
        this.lookups = lookups;
        this.ticker = ticker;
    }

    /** The table's offsets in the topic, if it is one that is routed to from this base. */
    static List<PartitionOffset> offsetsOf(TableMetadata table, TableName base, SourceId source) {
        // An offset without any metadata does not say how its records came, and so goes by the table's name.
        return new SourceOffsets(table, source)
                .list().stream()
                        .filter(at -> at.metadata().routing() == null
                                ? at.metadata().equals(OffsetMetadata.NONE)
                                : at.metadata().routing().base().equals(base.toString()))
                        .toList();
    }

    /** Each such table that existed at {@code sinceNanos}, with its offsets. */
    CompletableFuture<Map<TableName, List<PartitionOffset>>> find(TableName base, SourceId source, long sinceNanos) {
        Map<TableName, List<PartitionOffset>> found = new ConcurrentSkipListMap<>();
        return CompletableFuture.supplyAsync(() -> list(sinceNanos), lookups)
                .thenCompose(all -> CompletableFuture.allOf(all.stream()
                        .filter(table -> TableFeed.mayBeRouted(table, base))
                        .map(table -> CompletableFuture.runAsync(() -> add(table, base, source, found), lookups))
                        .toArray(CompletableFuture[]::new)))
                .thenApply(read -> found);
    }

    private void add(TableName table, TableName base, SourceId source, Map<TableName, List<PartitionOffset>> found) {
        try {
            tables.refresh(table)
                    .map(metadata -> offsetsOf(metadata, base, source))
                    .filter(offsets -> !offsets.isEmpty())
                    .ifPresent(offsets -> found.put(table, offsets));
        } catch (ForbiddenException | NotFoundException e) {
            LOG.debug("Leaving out {}, which is closed to Firn or has lost its metadata", table, e);
        }
    }

    /** Topics that are assigned together share one listing of the catalog. */
    private synchronized List<TableName> list(long sinceNanos) {
        if (listing == null || listedNanos - sinceNanos <= 0) {
            long startNanos = ticker.nanos();
            listing = tables.list();
            listedNanos = startNanos;
        }
        return listing;
    }
}
