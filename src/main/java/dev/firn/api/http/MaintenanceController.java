package dev.firn.api.http;

import dev.firn.api.inspect.TableRestorer;
import dev.firn.api.inspect.TableVerifier;
import dev.firn.api.inspect.Verification;
import dev.firn.api.inspect.VerifyFindings;
import dev.firn.maintenance.Report;
import dev.firn.maintenance.schedule.MaintenanceService;
import dev.firn.model.table.TableName;
import jakarta.servlet.http.HttpServletRequest;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** Runs maintenance, verification and restores on request. None has a timeout. */
@RestController
final class MaintenanceController {
    /** {@code metadata} is the location of one of the table's metadata files. */
    record Restore(@Nullable String metadata) {}

    private final MaintenanceService maintenance;
    private final TableVerifier verifier;
    private final VerifyFindings findings;
    private final TableRestorer restorer;
    private final AdminExecutor executor;

    MaintenanceController(
            MaintenanceService maintenance,
            TableVerifier verifier,
            VerifyFindings findings,
            TableRestorer restorer,
            AdminExecutor executor) {
        this.restorer = restorer;
        this.maintenance = maintenance;
        this.verifier = verifier;
        this.findings = findings;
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
        return executor.verify(() -> {
            Verification found = verifier.verify(name);
            findings.record(name, found);
            return json(found);
        });
    }

    @PostMapping("/v1/tables/{table}/restore")
    CompletableFuture<ResponseEntity<TableRestorer.Restored>> restore(
            @PathVariable String table, HttpServletRequest request) {
        TableName name = TableName.parse(table);
        String metadata = JsonBody.read(request, Restore.class).metadata();
        if (metadata == null) {
            throw new ResponseStatusException(
                    HttpStatus.BAD_REQUEST, "Invalid metadata: give the location that verify names as its recovery");
        }
        return executor.verify(() -> json(restorer.restore(name, metadata)));
    }

    private static <T> ResponseEntity<T> json(T body) {
        return ResponseEntity.ok().contentType(MediaType.APPLICATION_JSON).body(body);
    }
}
