package dev.firn.api.http;

import dev.firn.ingest.journal.Journal;
import dev.firn.ingest.mirror.SourceMigrations;
import dev.firn.model.schema.ColumnNames;
import dev.firn.model.table.TableName;
import dev.firn.record.debezium.SourcePosition;
import dev.firn.record.debezium.SourceTable;
import dev.firn.source.files.FileSettings;
import dev.firn.source.postgres.MirrorState;
import dev.firn.table.commit.OpenTables;
import jakarta.servlet.http.HttpServletRequest;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;
import tools.jackson.databind.JsonNode;

/** Lets a mirror go on after a change of its source table has stopped it. */
@RestController
final class MigrationController {
    // The table's properties hold a decision until it is applied.
    private static final int MAX_BODY_BYTES = 64 << 10;

    /**
     * What has happened at the source.
     *
     * @param id names the change, as the reason for the stop does
     * @param rename the new name for each former one
     * @param fill by column, the value of the rows from before it was added
     */
    record Migration(
            @Nullable String id,
            @Nullable Map<String, @Nullable String> rename,
            @Nullable Map<String, @Nullable JsonNode> fill) {}

    /** Events from before {@code from}, which the reason for a stop gives, are passed over. */
    record Resync(@Nullable String from) {}

    /** The answer to either request. */
    record Mirrored(String table) {}

    private final FileSettings files;
    private final SourceMigrations migrations;
    private final OpenTables tables;
    private final Journal journal;
    private final AdminExecutor executor;

    MigrationController(
            SourceMigrations migrations,
            OpenTables tables,
            Journal journal,
            AdminExecutor executor,
            FileSettings files) {
        this.files = files;
        this.tables = tables;
        this.journal = journal;
        this.migrations = migrations;
        this.executor = executor;
    }

    @PostMapping("/v1/tables/{table}/migration")
    CompletableFuture<ResponseEntity<Mirrored>> decide(@PathVariable String table, HttpServletRequest request) {
        TableName name = TableName.parse(table).requireWritable();
        if (JsonBodyFilter.bodyOf(request).length > MAX_BODY_BYTES) {
            throw invalid("Invalid body of more than 64 kB: start the table again from a new snapshot instead");
        }
        SourceTable.Decision decision = decisionOf(JsonBody.read(request, Migration.class));
        return commit(name, () -> migrations.decide(name, decision));
    }

    @PostMapping("/v1/tables/{table}/resync")
    CompletableFuture<ResponseEntity<Mirrored>> resync(@PathVariable String table, HttpServletRequest request) {
        TableName name = TableName.parse(table).requireWritable();
        String from = JsonBodyFilter.bodyOf(request).length == 0
                ? null
                : JsonBody.read(request, Resync.class).from();
        if (files.routes().stream().anyMatch(route -> route.tableName().equals(name))) {
            throw new ResponseStatusException(
                    HttpStatus.CONFLICT,
                    "Cannot empty %s, as its files would still count as loaded: roll it back and retry them, or give the route a new table"
                            .formatted(name));
        }
        try {
            SourcePosition start = from == null ? SourcePosition.UNKNOWN : SourcePosition.parse(from);
            return commit(name, () -> {
                // A mirror of PostgreSQL keeps its rows until its route has copied new ones.
                if (!tables.get(name).commit(MirrorState::requestCopy)) {
                    migrations.restart(name, start);
                }
            });
        } catch (IllegalArgumentException e) {
            throw invalid(String.valueOf(e.getMessage()));
        }
    }

    private CompletableFuture<ResponseEntity<Mirrored>> commit(TableName name, Runnable change) {
        return executor.commit(() -> {
            journal.flushForChange(name);
            change.run();
            return ResponseEntity.ok().contentType(MediaType.APPLICATION_JSON).body(new Mirrored(name.toString()));
        });
    }

    private static SourceTable.Decision decisionOf(Migration migration) {
        if (migration.id() == null || !migration.id().matches("[0-9a-z]{1,13}")) {
            throw invalid("Invalid id: copy it from the reason for the stop");
        }
        Map<String, String> rename = new HashMap<>();
        Map<String, String> fill = new HashMap<>();
        if (migration.rename() != null) {
            migration.rename().forEach((former, present) -> {
                if (present == null || present.isBlank()) {
                    throw invalid(
                            "Invalid rename: give the new name for each former one, as in {\"name\": \"full_name\"}");
                }
                rename.put(ColumnNames.fold(former), present.strip());
            });
        }
        if (rename.values().stream().map(ColumnNames::fold).distinct().count() < rename.size()) {
            throw invalid("Invalid rename: two columns cannot get the same name, so give each its own");
        }
        if (migration.fill() != null) {
            migration.fill().forEach((column, value) -> {
                if (value != null && value.isContainer()) {
                    throw invalid("Invalid fill: give a single value for each column, as in {\"plan\": \"free\"}");
                }
                fill.put(ColumnNames.fold(column), String.valueOf(value));
            });
        }
        return new SourceTable.Decision(migration.id(), rename, fill);
    }

    private static ResponseStatusException invalid(String detail) {
        return new ResponseStatusException(HttpStatus.BAD_REQUEST, detail);
    }
}
