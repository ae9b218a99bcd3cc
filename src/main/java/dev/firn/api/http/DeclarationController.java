package dev.firn.api.http;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.firn.api.inspect.MisfitCounter;
import dev.firn.ingest.declaration.ColumnConversions;
import dev.firn.ingest.declaration.TableDdl;
import dev.firn.ingest.journal.Journal;
import dev.firn.maintenance.schedule.MaintenanceService;
import dev.firn.model.schema.TableDefinition;
import dev.firn.model.table.TableName;
import io.swagger.v3.oas.annotations.Parameter;
import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** Declares tables. */
@RestController
final class DeclarationController {
    /** The reply to a declaration. With status 202, a column conversion that it began is still running. Only a dry run has {@code dryRun}. */
    record Declared(
            String table,
            boolean created,
            @JsonInclude(JsonInclude.Include.NON_NULL) MisfitCounter.@Nullable MisfitCount dryRun) {}

    private final TableDdl ddl;
    private final ColumnConversions conversions;
    private final MaintenanceService maintenance;
    private final MisfitCounter misfits;
    private final Journal journal;
    private final AdminExecutor executor;

    DeclarationController(
            TableDdl ddl,
            ColumnConversions conversions,
            MaintenanceService maintenance,
            MisfitCounter misfits,
            Journal journal,
            AdminExecutor executor) {
        this.misfits = misfits;
        this.journal = journal;
        this.maintenance = maintenance;
        this.conversions = conversions;
        this.ddl = ddl;
        this.executor = executor;
    }

    @PutMapping("/v1/tables/{table}")
    CompletableFuture<ResponseEntity<Declared>> declare(
            @PathVariable String table,
            @Parameter(
                            description =
                                    "With `true`, it changes nothing, and counts the values that the declared conversions would not fit")
                    @RequestParam(name = "dry-run", required = false)
                    @Nullable
                    String dryRun,
            HttpServletRequest request) {
        TableName name = TableName.parse(table);
        TableDefinition declaration = JsonBody.read(request, TableDefinition.class);
        if (isOn(dryRun)) {
            return executor.verify(() -> {
                journal.flushForRead(name.requireWritable());
                return ResponseEntity.ok()
                        .contentType(MediaType.APPLICATION_JSON)
                        .body(new Declared(name.toString(), false, misfits.count(name, declaration)));
            });
        }
        return executor.commit(() -> {
            boolean created = ddl.declare(name, declaration);
            boolean done = !declaration.converts() || conversions.finishIfSmall(name);
            if (!created && declaration.columns() != null) {
                maintenance.rewriteOutdatedIfSmall(name);
            }
            return ResponseEntity.status(created ? HttpStatus.CREATED : done ? HttpStatus.OK : HttpStatus.ACCEPTED)
                    .contentType(MediaType.APPLICATION_JSON)
                    .body(new Declared(name.toString(), created, null));
        });
    }

    /** Spring would read the parameter without a value as false, and the table would really be changed. */
    private static boolean isOn(@Nullable String dryRun) {
        if (dryRun != null && !List.of("true", "false").contains(dryRun)) {
            throw new ResponseStatusException(HttpStatus.BAD_REQUEST, "Invalid dry-run: use dry-run=true");
        }
        return "true".equals(dryRun);
    }
}
