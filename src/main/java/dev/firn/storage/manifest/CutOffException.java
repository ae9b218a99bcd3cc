package dev.firn.storage.manifest;

import java.io.EOFException;
import java.io.UncheckedIOException;

/** A manifest or manifest list holds less than it should. Avro would read it as a shorter one, with no error. */
public final class CutOffException extends UncheckedIOException {
    private final String location;

    public CutOffException(String location) {
        super("Cannot read all entries of %s: verify the table".formatted(location), new EOFException("it is cut off"));
        this.location = location;
    }

    public String location() {
        return location;
    }
}
