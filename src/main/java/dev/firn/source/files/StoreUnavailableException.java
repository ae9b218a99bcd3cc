package dev.firn.source.files;

/** The store has failed, and no file is to blame. The route waits and tries again. */
final class StoreUnavailableException extends RuntimeException {
    StoreUnavailableException(String message, Throwable cause) {
        super(message, cause);
    }
}
