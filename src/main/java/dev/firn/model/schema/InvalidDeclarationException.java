package dev.firn.model.schema;

/** The declaration is wrong in itself. Nothing was changed. */
public final class InvalidDeclarationException extends RuntimeException {
    InvalidDeclarationException(String message) {
        super(message);
    }
}
