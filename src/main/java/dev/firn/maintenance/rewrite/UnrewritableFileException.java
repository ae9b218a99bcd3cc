package dev.firn.maintenance.rewrite;

import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.storage.parquet.reader.InvalidParquetException;
import dev.firn.table.scan.NoPlaceForValueException;
import dev.firn.table.scan.UnreadableFileException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.function.Supplier;
import org.apache.iceberg.DataFile;

/**
 * A rewrite cannot read one data file, or cannot hold one of its rows in memory. Other files can still be rewritten.
 */
final class UnrewritableFileException extends UncheckedIOException {
    private final String location;
    private final String reason;

    UnrewritableFileException(DataFile file, RuntimeException cause) {
        // A TooLargeException is worded anew, as the budget's own message advises a producer to send smaller batches.
        super(
                message(file, cause),
                new IOException(
                        cause instanceof TooLargeException ? new TooLargeException(message(file, cause)) : cause));
        this.location = file.location();
        this.reason = reason(cause);
    }

    /** Runs a read of the file, which is to blame for any failure but a lack of memory or of a column. */
    static <T> T blaming(DataFile file, Supplier<T> read) {
        try {
            return read.get();
        } catch (BudgetFullException | TooLargeException | NoPlaceForValueException e) {
            throw e;
        } catch (InvalidParquetException e) {
            throw new UnrewritableFileException(
                    file, new UnreadableFileException(file.location(), String.valueOf(e.getMessage()), e));
        } catch (RuntimeException e) {
            throw new UnrewritableFileException(file, e);
        }
    }

    String location() {
        return location;
    }

    /** A clause that names the cause and the remedy. */
    String reason() {
        return reason;
    }

    private static String message(DataFile file, RuntimeException cause) {
        return "Cannot compact %s, as %s".formatted(file.location(), reason(cause));
    }

    private static String reason(RuntimeException cause) {
        return cause instanceof TooLargeException
                ? "one of its rows needs more memory than firn.limits.buffer has: raise that limit, or delete the row"
                : "it could not be read: verify the table";
    }
}
