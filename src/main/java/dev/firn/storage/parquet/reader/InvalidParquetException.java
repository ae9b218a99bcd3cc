package dev.firn.storage.parquet.reader;

/** A file is not valid Parquet, or does not hold what it is read as. Reading it again cannot succeed. */
public final class InvalidParquetException extends RuntimeException {
    InvalidParquetException(String reason) {
        super(reason);
    }

    InvalidParquetException(String reason, Throwable cause) {
        super(reason, cause);
    }

    static void check(boolean holds, String otherwise) {
        if (!holds) {
            throw new InvalidParquetException(otherwise);
        }
    }
}
