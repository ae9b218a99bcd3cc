package dev.firn.api.restcatalog;

import dev.firn.model.schema.InvalidDeclarationException;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.table.catalog.CatalogRefusalException;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.exceptions.NamespaceNotEmptyException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.ValidationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.method.annotation.MethodArgumentTypeMismatchException;
import org.springframework.web.server.ResponseStatusException;

/**
 * Turns failures into the errors of Iceberg's REST protocol. An engine deletes the files of a commit that is refused,
 * so a commit that may have landed must be answered with a 500 and no other status. No reply has Retry-After, as that
 * header would make Iceberg's client send a commit twice.
 */
@RestControllerAdvice(basePackageClasses = CatalogErrorHandler.class)
@Order(Ordered.HIGHEST_PRECEDENCE)
final class CatalogErrorHandler {
    private static final Logger LOG = LoggerFactory.getLogger(CatalogErrorHandler.class);

    @ExceptionHandler({NoSuchTableException.class, NoSuchNamespaceException.class})
    ResponseEntity<byte[]> absent(RuntimeException e) {
        return CatalogJson.error(HttpStatus.NOT_FOUND, e.getClass().getSimpleName(), e.getMessage());
    }

    @ExceptionHandler({AlreadyExistsException.class, NamespaceNotEmptyException.class, CommitFailedException.class})
    ResponseEntity<byte[]> conflict(RuntimeException e) {
        return CatalogJson.error(HttpStatus.CONFLICT, e.getClass().getSimpleName(), e.getMessage());
    }

    @ExceptionHandler({
        InvalidRequestException.class,
        InvalidDeclarationException.class,
        TableName.InvalidException.class,
        ValidationException.class
    })
    ResponseEntity<byte[]> invalid(RuntimeException e) {
        return CatalogJson.error(HttpStatus.BAD_REQUEST, "BadRequestException", e.getMessage());
    }

    @ExceptionHandler
    ResponseEntity<byte[]> invalidParameter(MethodArgumentTypeMismatchException e) {
        return invalid(new InvalidRequestException("Invalid %s: use true or false".formatted(e.getName())));
    }

    @ExceptionHandler
    ResponseEntity<byte[]> refused(ResponseStatusException e) {
        HttpStatus status = HttpStatus.valueOf(e.getStatusCode().value());
        String type = switch (status) {
            case FORBIDDEN -> "ForbiddenException";
            case SERVICE_UNAVAILABLE -> "ServiceUnavailableException";
            default -> "BadRequestException";
        };
        return CatalogJson.error(status, type, e.getReason());
    }

    @ExceptionHandler
    ResponseEntity<byte[]> unsupported(UnsupportedOperationException e) {
        return CatalogJson.error(HttpStatus.NOT_ACCEPTABLE, "UnsupportedOperationException", e.getMessage());
    }

    @ExceptionHandler
    ResponseEntity<byte[]> unknown(CommitStateUnknownException e) {
        LOG.warn("Cannot tell an engine what became of its change: {}", Futures.describe(e));
        return CatalogJson.error(
                HttpStatus.INTERNAL_SERVER_ERROR,
                "CommitStateUnknownException",
                "Cannot tell whether the change is stored, or will be: look at the table before you send it again");
    }

    /** What the catalog or the store said may quote Firn's credentials, so it goes to the log alone. */
    @ExceptionHandler
    ResponseEntity<byte[]> failed(RuntimeException e) {
        LOG.warn("Cannot serve a request to the REST catalog", e);
        if (e instanceof CatalogRefusalException refusal && refusal.isPermanent()) {
            return invalid(refusal);
        }
        return CatalogJson.error(
                HttpStatus.SERVICE_UNAVAILABLE,
                "ServiceUnavailableException",
                "Cannot use the catalog or the store, for a cause that is in Firn's log: try again");
    }
}
