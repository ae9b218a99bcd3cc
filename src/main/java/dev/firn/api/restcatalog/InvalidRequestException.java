package dev.firn.api.restcatalog;

/** A request that will be refused however often it is sent. Nothing of it is stored. */
final class InvalidRequestException extends RuntimeException {
    InvalidRequestException(String message) {
        super(message);
    }

    InvalidRequestException(String message, Throwable cause) {
        super(message, cause);
    }
}
