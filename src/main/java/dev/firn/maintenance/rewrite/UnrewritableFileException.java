package dev.firn.maintenance.rewrite;

import dev.firn.runtime.memory.TooLargeException;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.apache.iceberg.DataFile;

/**
 * A rewrite cannot read one data file, or cannot hold one of its rows in memory. Other files can still be rewritten.
 */
final class UnrewritableFileException extends UncheckedIOException {
    private final String location;
    private final String reason;

    UnrewritableFileException(DataFile file, RuntimeException cause) {
        // A TooLargeException is worded anew, as the budget's own message advises a producer to send smaller batches.
        super(
                message(file, cause),
                new IOException(
                        cause instanceof TooLargeException ? new TooLargeException(message(file, cause)) : cause));
        this.location = file.location();
        this.reason = reason(cause);
    }

    String location() {
        return location;
    }

    /** A clause that names the cause and the remedy. */
    String reason() {
        return reason;
    }

    private static String message(DataFile file, RuntimeException cause) {
        return "Cannot compact %s, as %s".formatted(file.location(), reason(cause));
    }

    private static String reason(RuntimeException cause) {
        return cause instanceof TooLargeException
                ? "one of its rows needs more memory than firn.limits.buffer has: raise that limit, or delete the row"
                : "it could not be read: verify the table";
    }
}
