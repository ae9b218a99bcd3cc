package dev.firn.source.files;

import org.jspecify.annotations.Nullable;

/** One file cannot be read at the moment, although its store works. It is tried again after the next listing. */
final class UnavailableFileException extends RuntimeException {
    UnavailableFileException(String reason, @Nullable Throwable cause) {
        super(reason, cause);
    }

    static UnavailableFileException changed() {
        return new UnavailableFileException("It was changed or removed while Firn read it", null);
    }
}
