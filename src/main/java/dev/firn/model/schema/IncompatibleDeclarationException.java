package dev.firn.model.schema;

/** The declaration asks for a change that Iceberg cannot make to this table. Whatever was staged must be dropped. */
public final class IncompatibleDeclarationException extends RuntimeException {
    public IncompatibleDeclarationException(String message) {
        super(message);
    }
}
