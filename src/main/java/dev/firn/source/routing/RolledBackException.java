package dev.firn.source.routing;

import org.jspecify.annotations.Nullable;

/** Goes with {@link LogRouter}. */
public final class RolledBackException extends RuntimeException {
    RolledBackException(@Nullable String message) {
        super(message, null, false, false);
    }
}
