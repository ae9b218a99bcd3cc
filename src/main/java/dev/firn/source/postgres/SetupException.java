package dev.firn.source.postgres;

/** The route cannot go on until an operator has done what the message says. */
final class SetupException extends RuntimeException {
    SetupException(String message) {
        super(message);
    }
}
