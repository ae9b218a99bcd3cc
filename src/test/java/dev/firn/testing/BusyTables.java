package dev.firn.testing;

import dev.firn.ingest.writer.PendingWrite;
import dev.firn.model.table.TableName;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.RowChanges;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.dedup.CommitRequirements;
import dev.firn.table.dedup.OffsetRange;
import dev.firn.table.dedup.SchemaRequirement;
import dev.firn.table.dedup.SourceId;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.iceberg.TableMetadata;

/** Makes tables busy without the cost of thirty commits. */
public final class BusyTables {
    private BusyTables() {}

    /** Spends the table's budget on this replica, with writes that each commit turns away at once. */
    public static void spendBudget(Replica replica, TableName name, Consumer<CompletableFuture<?>> await) {
        OpenTable table = replica.tables.get(name);
        TableMetadata metadata = table.refresh();
        OffsetRange misplaced = new OffsetRange(new SourceId("test", "none", "none"), 0, 5, 6);
        while (true) {
            PendingWrite write = new PendingWrite(
                    PendingWrite.Purpose.STORE,
                    ColumnBatch.empty(metadata.schema(), MemoryBudget.unlimited()),
                    new RowChanges(MemoryBudget.unlimited()),
                    List.of(),
                    new CommitRequirements(SchemaRequirement.of(metadata, true), List.of(), List.of(misplaced)),
                    0,
                    false,
                    null);
            if (!replica.writer.submitIfQuiet(table, write)) {
                return;
            }
            await.accept(write.result());
            write.result().join();
        }
    }
}
