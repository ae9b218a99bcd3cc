package dev.firn.http;

import dev.firn.inspect.TableVerifier;
import dev.firn.inspect.Verification;
import dev.firn.maintenance.MaintenanceService;
import dev.firn.maintenance.Report;
import dev.firn.table.TableName;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.scheduling.concurrent.CustomizableThreadFactory;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;

/** Runs upkeep and checks on request. Both take as long as they take, and few run at once, which bounds their memory. */
@RestController
final class MaintenanceController implements DisposableBean {
    private static final int MAX_WAITING = 100;

    private final MaintenanceService maintenance;
    private final TableVerifier verifier;
    private final ExecutorService maintenanceThread = oneThread("upkeep-request-");
    private final ExecutorService verifyThread = oneThread("verify-");

    MaintenanceController(MaintenanceService maintenance, TableVerifier verifier) {
        this.maintenance = maintenance;
        this.verifier = verifier;
    }

    @PostMapping("/v1/tables/{table}/maintenance")
    CompletableFuture<ResponseEntity<Report>> maintain(@PathVariable String table) {
        TableName name = TableName.parse(table);
        return CompletableFuture.supplyAsync(() -> json(maintenance.runAll(name)), maintenanceThread);
    }

    @PostMapping("/v1/tables/{table}/verify")
    CompletableFuture<ResponseEntity<Verification>> verify(@PathVariable String table) {
        TableName name = TableName.parse(table);
        return CompletableFuture.supplyAsync(() -> json(verifier.verify(name)), verifyThread);
    }

    @Override
    public void destroy() {
        maintenanceThread.shutdown();
        verifyThread.shutdownNow();
    }

    private static <T> ResponseEntity<T> json(T body) {
        return ResponseEntity.ok().contentType(MediaType.APPLICATION_JSON).body(body);
    }

    private static ExecutorService oneThread(String name) {
        CustomizableThreadFactory threads = new CustomizableThreadFactory(name);
        threads.setDaemon(true);
        return new ThreadPoolExecutor(
                1, 1, 0, TimeUnit.SECONDS, new LinkedBlockingQueue<>(MAX_WAITING), threads, (task, pool) -> {
                    throw new RejectedExecutionException(
                            "Cannot start the job while %d others wait for their turn".formatted(MAX_WAITING));
                });
    }
}
