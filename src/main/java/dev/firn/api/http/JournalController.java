package dev.firn.api.http;

import dev.firn.ingest.journal.Journal;
import dev.firn.model.table.TableName;
import dev.firn.table.commit.OpenTables;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.apache.iceberg.Snapshot;
import org.jspecify.annotations.Nullable;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** Commits or discards what waits in the journal, on request. */
@RestController
final class JournalController {
    /** {@code snapshotId} is the table's current one, as text, or null if it has none. */
    record Flushed(@Nullable String snapshotId) {}

    record DiscardedRecords(long discarded) {}

    private final Journal journal;
    private final OpenTables tables;
    private final AdminExecutor executor;

    JournalController(Journal journal, OpenTables tables, AdminExecutor executor) {
        this.journal = journal;
        this.tables = tables;
        this.executor = executor;
    }

    @PostMapping("/v1/tables/{table}/flush")
    CompletableFuture<Flushed> flush(@PathVariable String table) {
        TableName name = TableName.parse(table);
        return executor.commit(() -> {
            journal.flush(name);
            Snapshot current = tables.get(name).refresh().currentSnapshot();
            return new Flushed(current == null ? null : Long.toString(current.snapshotId()));
        });
    }

    /** The whole catalog is searched for the table first, which is not bound by the timeout of a commit. */
    @DeleteMapping("/v1/journal/{uuid}")
    CompletableFuture<DiscardedRecords> discardJournal(@PathVariable UUID uuid) {
        return executor.maintain(() -> new DiscardedRecords(journal.discardAbandoned(uuid.toString())));
    }
}
