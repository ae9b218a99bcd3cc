package dev.firn.storage.io;

import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.RejectedExecutionException;
import java.util.stream.Stream;
import org.apache.iceberg.exceptions.CommitStateUnknownException;

/** Sorts the failures of catalogs and stores, and words them for callers. */
public final class Failures {
    private static final List<String> STORAGE_PACKAGES =
            List.of("org.apache.iceberg.exceptions", "org.apache.iceberg.jdbc", "software.amazon.awssdk");
    private static final int MAX_CAUSES = 32;

    private Failures() {}

    /** Whether a catalog, a store or a shutdown is behind the failure, as opposed to a defect. */
    public static boolean isOperational(Throwable failure) {
        return causes(failure)
                .anyMatch(e -> e instanceof IOException
                        || e instanceof SQLException
                        || e instanceof RejectedExecutionException
                        || e instanceof InterruptedException
                        || STORAGE_PACKAGES.stream().anyMatch(e.getClass().getName()::startsWith));
    }

    /**
     * What a caller may be told: the messages that Firn itself wrote. Those of a driver, a client or a server may quote
     * credentials, and belong in the log.
     */
    public static String publicMessage(Throwable failure) {
        return publicMessage(failure, "Cannot use the catalog or the store, for a cause that is in Firn's log");
    }

    /** The same, and {@code otherwise} if Firn wrote none of the messages. */
    public static String publicMessage(Throwable failure, String otherwise) {
        return causes(failure)
                .filter(Failures::isWrittenByFirn)
                .map(Throwable::getMessage)
                .reduce((outer, inner) -> outer.contains(inner) ? outer : outer + ": " + inner)
                .orElse(otherwise);
    }

    /**
     * The reason to show in a table's status. It is the public message, followed by the class of the root cause, such
     * as {@code ConnectException}, if that cause's own message had to be left out.
     */
    public static String publicReason(Throwable failure, String publicMessage) {
        return causes(failure)
                .reduce((outer, inner) -> inner)
                .filter(root -> !isWrittenByFirn(root) && !publicMessage.endsWith(": " + root.getMessage()))
                .map(root -> "%s (%s, whose message is in Firn's log)"
                        .formatted(publicMessage, root.getClass().getSimpleName()))
                .orElse(publicMessage);
    }

    /** The failure and its causes, from the outside in. */
    public static Stream<Throwable> causes(Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause).limit(MAX_CAUSES);
    }

    private static boolean isWrittenByFirn(Throwable e) {
        StackTraceElement[] frames = e.getStackTrace();
        String origin =
                frames.length > 0 ? frames[0].getClassName() : e.getClass().getName();
        String message = e.getMessage();
        // A wrapper without a message of its own repeats that of its cause.
        return message != null
                && (message.startsWith("Cannot ") || message.startsWith("Invalid "))
                && !(e instanceof CommitStateUnknownException)
                && origin.startsWith("dev.firn.");
    }
}
