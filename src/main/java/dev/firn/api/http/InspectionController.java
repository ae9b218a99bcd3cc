package dev.firn.api.http;

import dev.firn.api.inspect.ManifestListing;
import dev.firn.api.inspect.NewestRows;
import dev.firn.api.inspect.NewestRowsReader;
import dev.firn.api.inspect.TableActivity;
import dev.firn.api.inspect.TableDescription;
import dev.firn.api.inspect.TableSummaries;
import dev.firn.ingest.journal.Journal;
import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetterOwnership;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.server.ResponseStatusException;

/** Shows one table. */
@RestController
final class InspectionController {
    private static final int WAIT_SECONDS = 10;

    // Manifests are read outside the memory budget, so readers take turns.
    private final Semaphore readers = new Semaphore(2, true);
    private final OpenTables tables;
    private final Journal journal;
    private final MemoryBudget budget;
    private final MeterRegistry registry;
    private final TableSummaries summaries;
    private final DeadLetterOwnership deadLetters;

    InspectionController(
            OpenTables tables,
            Journal journal,
            MemoryBudget budget,
            MeterRegistry registry,
            TableSummaries summaries,
            DeadLetterOwnership deadLetters) {
        this.deadLetters = deadLetters;
        this.tables = tables;
        this.journal = journal;
        this.budget = budget;
        this.registry = registry;
        this.summaries = summaries;
    }

    @GetMapping("/v1/tables/{table}")
    TableDescription describe(@PathVariable String table) {
        TableName name = TableName.parse(table);
        TableMetadata metadata = tables.get(name).refresh();
        return TableDescription.of(summaries.of(name, metadata), metadata, journal.statusForRead(name, metadata));
    }

    @GetMapping("/v1/tables/{table}/activity")
    TableActivity activity(@PathVariable String table) {
        TableName name = TableName.parse(table);
        return TableActivity.of(name, tables.get(name).refresh(), registry);
    }

    @GetMapping("/v1/tables/{table}/records")
    NewestRows records(
            @PathVariable String table,
            @RequestParam(defaultValue = "100") int limit,
            @RequestParam(defaultValue = "true") boolean flush)
            throws InterruptedException {
        if (flush) {
            journal.flushForRead(TableName.parse(table));
        }
        return read(table, view -> {
            NewestRowsReader reader = new NewestRowsReader(
                    view, deadLetters.servedColumns(TableName.parse(table), view.schema()), budget);
            // The reply is written from the reader's vectors.
            RequestContextHolder.currentRequestAttributes()
                    .registerDestructionCallback(
                            NewestRowsReader.class.getName(), reader::close, RequestAttributes.SCOPE_REQUEST);
            return reader.read(Paging.limit(limit));
        });
    }

    @GetMapping("/v1/tables/{table}/manifests")
    ManifestListing manifests(
            @PathVariable String table,
            @RequestParam(defaultValue = "0") int offset,
            @RequestParam(defaultValue = "1000") int limit)
            throws InterruptedException {
        return read(table, view -> ManifestListing.read(view, Paging.offset(offset), Paging.limit(limit)));
    }

    private <T> T read(String table, Function<Table, T> reader) throws InterruptedException {
        OpenTable live = tables.get(TableName.parse(table));
        if (!readers.tryAcquire(WAIT_SECONDS, TimeUnit.SECONDS)) {
            throw new ResponseStatusException(
                    HttpStatus.TOO_MANY_REQUESTS, "Cannot read " + table + " while other reads are running: try again");
        }
        try {
            return reader.apply(live.view(live.refresh()));
        } finally {
            readers.release();
        }
    }
}
