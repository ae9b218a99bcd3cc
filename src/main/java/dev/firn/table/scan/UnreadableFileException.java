package dev.firn.table.scan;

import java.io.IOException;
import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;

/** A data or delete file does not hold what the table says of it, or is too large to read. Trying again cannot help. */
public final class UnreadableFileException extends UncheckedIOException {
    public UnreadableFileException(String location, String reason, @Nullable Throwable cause) {
        super("Cannot read %s: verify the table (%s)".formatted(location, reason), new IOException(reason, cause));
    }
}
