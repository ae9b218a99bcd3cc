package dev.firn.api.access;

import dev.firn.model.table.TableName;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ResponseStatusException;

/**
 * The rights of the caller whose request this thread serves. A dead-letter table has the rules of the table whose
 * letters it holds.
 *
 * <p>Routes under {@code /v1/tables/{table}} are checked before they reach a controller. Every other route that shows
 * a table, or lists tables, must ask here.
 */
@FunctionalInterface
public interface Authorizer {

    /** Answered with a 403 in the error shape of the route. */
    final class DeniedException extends ResponseStatusException {
        DeniedException(Scope scope, TableName table) {
            super(HttpStatus.FORBIDDEN, detail(scope, table));
        }

        static String detail(Scope scope, TableName table) {
            return "Cannot access table %s: use a token that has the %s scope for it".formatted(table, scope);
        }
    }

    /** False on a thread that serves no request. */
    boolean allows(Scope scope, TableName table);

    /** The name that the settings give the caller's token, if any. */
    default @Nullable String tokenName() {
        return null;
    }

    /** Returns only if the caller has the scope for the table, whether or not the table exists. */
    default void require(Scope scope, TableName table) {
        if (!allows(scope, table)) {
            throw new DeniedException(scope, table);
        }
    }
}
