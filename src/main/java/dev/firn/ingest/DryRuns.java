package dev.firn.ingest;

import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.mirror.SourceKeys;
import dev.firn.ingest.writer.PendingWrite;
import dev.firn.model.table.TableName;
import dev.firn.model.vector.SelectedRows;
import dev.firn.record.column.TargetTable;
import dev.firn.runtime.memory.Reservation;
import dev.firn.table.dedup.ValidationResult;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import org.springframework.stereotype.Component;

/** Decodes a batch as its table would now, and stores nothing. It creates and changes no table, and counts in no metric. */
@Component
public final class DryRuns {
    private static final ValidationResult.Accepted NO_COMMIT = new ValidationResult.Accepted(0, 0, 0);

    /** What would become of a batch. The rows are those of its good records, and last as long as its memory. */
    public record Trial(IngestResult result, SelectedRows rows) {}

    private final IngestService service;

    public DryRuns(IngestService service) {
        this.service = service;
    }

    /** The threads on which {@link #run} and {@link #targetOf} may wait for the catalog. */
    public Executor executor() {
        return service.writer.executor();
    }

    /** The table as it is now, or as records would create it. */
    public TargetTable targetOf(TableName name) {
        return service.tables
                .refresh(name)
                .map(table -> TargetTable.of(name.toString(), table))
                .orElseGet(() -> {
                    service.ddl.requireAutoCreatable(name);
                    return service.ddl.newTarget(name);
                });
    }

    /** Throws what the batch would be rejected with. The memory is left charged with the rows. */
    public Trial run(SourceBatch batch, Reservation memory) {
        TargetTable target = targetOf(batch.table());
        if (target.key().isEmpty()) {
            new SourceKeys(batch).requireCreatable();
        }
        BitSet all = new BitSet();
        all.set(0, batch.size());
        DecodedBatch rows =
                new DecodedBatch(PendingWrite.Purpose.STORE, batch, all, Map.of(), target, service.decoder, memory);
        if (rows.isRejected()) {
            throw rows.rejection();
        }
        return new Trial(rows.stored(NO_COMMIT, List.of(rows.evolved()), false), rows.goodRows());
    }
}
