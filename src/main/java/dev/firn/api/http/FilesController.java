package dev.firn.api.http;

import dev.firn.model.table.TableName;
import dev.firn.source.files.FileRetry;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.http.MediaType;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** Has a table's routes try files again. */
@RestController
final class FilesController {

    /**
     * @param file one file's location, as the route's status gives it. Without it, all that have failed or were rolled back
     * @param fromStart loads all of that file, and not only what the table lacks
     */
    record FilesRetry(@Nullable String file, @Nullable Boolean fromStart) {}

    private final FileRetry files;
    private final AdminExecutor executor;

    FilesController(FileRetry files, AdminExecutor executor) {
        this.files = files;
        this.executor = executor;
    }

    @PostMapping("/v1/tables/{table}/files/retry")
    CompletableFuture<ResponseEntity<FilesRetry>> retryFiles(@PathVariable String table, HttpServletRequest request) {
        TableName name = TableName.parse(table).requireWritable();
        FilesRetry wanted = JsonBody.read(request, FilesRetry.class);
        String file = wanted.file();
        boolean fromStart = Objects.requireNonNullElse(wanted.fromStart(), false);
        if (file == null && fromStart) {
            throw new ResponseStatusException(
                    HttpStatus.BAD_REQUEST, "Invalid fromStart without file: name the one file to load again");
        }
        return executor.commit(() -> {
            try {
                if (file == null) {
                    files.retryAll(name);
                } else {
                    files.retry(name, file, fromStart);
                }
                return ResponseEntity.ok()
                        .contentType(MediaType.APPLICATION_JSON)
                        .body(new FilesRetry(file, fromStart));
            } catch (FileRetry.UnknownFileException e) {
                throw new ResponseStatusException(HttpStatus.BAD_REQUEST, e.getMessage());
            }
        });
    }
}
