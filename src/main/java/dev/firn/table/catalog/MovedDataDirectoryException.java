package dev.firn.table.catalog;

import java.nio.file.Path;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/** The embedded catalog is at another path than the one that its tables belong to. */
final class MovedDataDirectoryException extends IllegalStateException {
    /** Ends the log of a failed start with the message, in place of a stack trace. */
    static final class Analyzer extends AbstractFailureAnalyzer<MovedDataDirectoryException> {
        @Override
        protected FailureAnalysis analyze(Throwable rootFailure, MovedDataDirectoryException cause) {
            return new FailureAnalysis(cause.getMessage(), null, cause);
        }
    }

    MovedDataDirectoryException(String message) {
        super(message);
    }

    MovedDataDirectoryException(Path directory, Path original) {
        this(
                ("Cannot start in %1$s (firn.data-dir): it was copied or moved from %2$s, and Firn would write and delete the"
                                + " files of the original's tables. Start Firn in %2$s, or put this directory back there. To run"
                                + " from here, start once with firn.relocate=true")
                        .formatted(directory, original));
    }
}
