package dev.firn.runtime.concurrent;

import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;
import org.springframework.core.NestedExceptionUtils;

/** Reads the failures of futures without waiting for them. */
public final class Futures {
    private Futures() {}

    /** Why the work failed, or null if it has not. */
    public static @Nullable Throwable failureOf(CompletableFuture<?> work) {
        return work.isCompletedExceptionally()
                ? work.handle((result, failure) -> unwrap(failure)).join()
                : null;
    }

    /** The failure itself, without the wrapper that a future puts around it. */
    public static Throwable unwrap(Throwable failure) {
        return failure instanceof CompletionException && failure.getCause() != null ? failure.getCause() : failure;
    }

    /** The failure's message, and that of its root cause if it says more. */
    public static String describe(Throwable failure) {
        String message = messageOf(failure);
        String cause = messageOf(NestedExceptionUtils.getMostSpecificCause(failure));
        return message.contains(cause) ? message : message + ": " + cause;
    }

    private static String messageOf(Throwable failure) {
        return Objects.requireNonNullElse(
                failure.getMessage(), failure.getClass().getSimpleName());
    }
}
