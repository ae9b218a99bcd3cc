package dev.firn.http;

import dev.firn.catalog.TableName;
import dev.firn.commit.LiveTable;
import dev.firn.commit.Tables;
import dev.firn.inspect.Activity;
import dev.firn.inspect.Manifests;
import dev.firn.inspect.NewestRows;
import dev.firn.inspect.TableDescription;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Clock;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.iceberg.Table;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** Shows one table. */
@RestController
final class InspectionController {
    private static final int WAIT_SECONDS = 10;

    // Reading files takes memory outside the ingest budget, so readers take turns.
    private final Semaphore readers = new Semaphore(2, true);
    private final Tables tables;
    private final MeterRegistry registry;
    private final Clock clock;

    InspectionController(Tables tables, MeterRegistry registry, Clock clock) {
        this.tables = tables;
        this.registry = registry;
        this.clock = clock;
    }

    @GetMapping("/v1/tables/{table}")
    TableDescription describe(@PathVariable String table) {
        TableName name = TableName.parse(table);
        return TableDescription.of(name, tables.get(name).refresh(), clock.instant());
    }

    @GetMapping("/v1/tables/{table}/activity")
    Activity activity(@PathVariable String table) {
        TableName name = TableName.parse(table);
        return Activity.of(name, tables.get(name).refresh(), registry);
    }

    @GetMapping("/v1/tables/{table}/records")
    NewestRows records(@PathVariable String table, @RequestParam(defaultValue = "100") int limit)
            throws InterruptedException {
        return read(table, view -> NewestRows.read(view, Bounds.limit(limit)));
    }

    @GetMapping("/v1/tables/{table}/manifests")
    Manifests manifests(
            @PathVariable String table,
            @RequestParam(defaultValue = "0") int offset,
            @RequestParam(defaultValue = "1000") int limit)
            throws InterruptedException {
        return read(table, view -> Manifests.read(view, Bounds.offset(offset), Bounds.limit(limit)));
    }

    private <T> T read(String table, Function<Table, T> reader) throws InterruptedException {
        LiveTable live = tables.get(TableName.parse(table));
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
