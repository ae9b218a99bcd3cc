package dev.firn.api.http;

import dev.firn.api.inspect.TableVerifier;
import dev.firn.api.inspect.Verification;
import dev.firn.maintenance.Report;
import dev.firn.maintenance.schedule.MaintenanceService;
import dev.firn.model.table.TableName;
import java.util.concurrent.CompletableFuture;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Runs maintenance and verification on request. Neither has a timeout. */
@RestController
final class MaintenanceController {
    private final MaintenanceService maintenance;
    private final TableVerifier verifier;
    private final AdminExecutor executor;

    MaintenanceController(MaintenanceService maintenance, TableVerifier verifier, AdminExecutor executor) {
        this.maintenance = maintenance;
        this.verifier = verifier;
        this.executor = executor;
    }

    @PostMapping("/v1/tables/{table}/maintenance")
    CompletableFuture<ResponseEntity<Report>> maintain(
            @PathVariable String table, @RequestParam(defaultValue = "false") boolean erase) {
        TableName name = TableName.parse(table);
        return executor.maintain(() -> json(erase ? maintenance.erase(name) : maintenance.runAll(name)));
    }

    @PostMapping("/v1/tables/{table}/verify")
    CompletableFuture<ResponseEntity<Verification>> verify(@PathVariable String table) {
        TableName name = TableName.parse(table);
        return executor.verify(() -> json(verifier.verify(name)));
    }

    private static <T> ResponseEntity<T> json(T body) {
        return ResponseEntity.ok().contentType(MediaType.APPLICATION_JSON).body(body);
    }
}
