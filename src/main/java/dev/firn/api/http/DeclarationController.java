package dev.firn.api.http;

import dev.firn.ingest.declaration.ColumnConversions;
import dev.firn.ingest.declaration.TableDdl;
import dev.firn.maintenance.schedule.MaintenanceService;
import dev.firn.model.schema.TableDefinition;
import dev.firn.model.table.TableName;
import jakarta.servlet.http.HttpServletRequest;
import java.util.concurrent.CompletableFuture;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RestController;

/** Declares tables. */
@RestController
final class DeclarationController {
    /** The reply to a declaration. With status 202, a column conversion that it began is still running. */
    record Declared(String table, boolean created) {}

    private final TableDdl ddl;
    private final ColumnConversions conversions;
    private final MaintenanceService maintenance;
    private final AdminExecutor executor;

    DeclarationController(
            TableDdl ddl, ColumnConversions conversions, MaintenanceService maintenance, AdminExecutor executor) {
        this.maintenance = maintenance;
        this.conversions = conversions;
        this.ddl = ddl;
        this.executor = executor;
    }

    @PutMapping("/v1/tables/{table}")
    CompletableFuture<ResponseEntity<Declared>> declare(@PathVariable String table, HttpServletRequest request) {
        TableName name = TableName.parse(table);
        TableDefinition declaration = JsonBody.read(request, TableDefinition.class);
        return executor.commit(() -> {
            boolean created = ddl.declare(name, declaration);
            boolean done = !declaration.converts() || conversions.finishIfSmall(name);
            if (!created && declaration.columns() != null) {
                maintenance.rewriteOutdatedIfSmall(name);
            }
            return ResponseEntity.status(created ? HttpStatus.CREATED : done ? HttpStatus.OK : HttpStatus.ACCEPTED)
                    .contentType(MediaType.APPLICATION_JSON)
                    .body(new Declared(name.toString(), created));
        });
    }
}
