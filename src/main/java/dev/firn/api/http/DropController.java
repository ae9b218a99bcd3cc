package dev.firn.api.http;

import dev.firn.maintenance.drop.TableDropper;
import dev.firn.model.table.TableName;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

/** Drops tables. */
@RestController
final class DropController {
    private final TableDropper dropper;
    private final AdminExecutor executor;

    DropController(TableDropper dropper, AdminExecutor executor) {
        this.dropper = dropper;
        this.executor = executor;
    }

    /** A purge deletes every file of the table, which may take long, so {@code firn.commit.timeout} does not apply. */
    @DeleteMapping("/v1/tables/{table}")
    @ResponseStatus(HttpStatus.NO_CONTENT)
    CompletableFuture<ResponseEntity<Void>> drop(
            @PathVariable String table, @RequestParam(defaultValue = "false") boolean purge) {
        TableName name = TableName.parse(table);
        Supplier<ResponseEntity<Void>> work = () -> {
            dropper.drop(name, purge);
            return ResponseEntity.noContent().build();
        };
        return purge ? executor.maintain(work) : executor.commit(work);
    }
}
