package dev.firn.convert;

/** The string column that holds, for each row, a JSON object from JSON Pointer to a value that has no other place. */
public final class RescuedColumn {
    public static final String NAME = "_rescued";

    private RescuedColumn() {}
}
