package dev.firn.storage.durability;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;

/** Words an I/O failure so that its message alone names the file and the operating system's reason. */
final class IoErrors {
    private IoErrors() {}

    static UncheckedIOException unchecked(String action, Path path, IOException cause) {
        return new UncheckedIOException(message(action, path, cause), cause);
    }

    static IOException checked(String action, Path path, IOException cause) {
        return new IOException(message(action, path, cause), cause);
    }

    private static String message(String action, Path path, IOException cause) {
        return "Cannot %s %s: %s".formatted(action, path, reason(cause));
    }

    private static String reason(IOException cause) {
        if (cause instanceof AccessDeniedException) {
            return "Permission denied";
        }
        String reason = cause instanceof FileSystemException named ? named.getReason() : cause.getMessage();
        return reason != null ? reason : cause.toString();
    }
}
