package dev.firn.source.routing;

import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import java.util.Set;
import java.util.SortedMap;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** When each part of a routed batch goes to its table. That depends on whether the source is read from a stored position. */
sealed interface CommitOrder permits SideBySide, BaseLast {
    /** Whether a batch may be submitted while the one before it is on its way. */
    boolean allowsOverlap();

    /** The tables that earlier batches have gone to, or null if that is not known. */
    @Nullable
    Set<TableName> fedTables();

    /** Submits the parts through {@code routed}. The result completes, or fails, only when no part is on its way. */
    CompletableFuture<PartOutcomes> store(
            SourceBatch batch, SortedMap<TableName, SourceBatch> parts, RoutedBatch routed);
}
