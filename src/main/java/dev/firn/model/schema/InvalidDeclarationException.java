package dev.firn.model.schema;

/** The declaration is wrong in itself. Nothing was changed. */
public final class InvalidDeclarationException extends RuntimeException {
    public InvalidDeclarationException(String message) {
        super(message);
    }
}
