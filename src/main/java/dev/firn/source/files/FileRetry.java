package dev.firn.source.files;

import dev.firn.model.table.TableName;
import dev.firn.runtime.text.Excerpts;
import dev.firn.table.commit.OpenTables;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Has files tried again. The request is committed to the table, so the routes of every replica follow. */
public final class FileRetry {
    private static final Logger LOG = LoggerFactory.getLogger(FileRetry.class);

    /** The request names a file of which the table has no record. */
    public static final class UnknownFileException extends RuntimeException {
        UnknownFileException(String location) {
            super(
                    "Cannot retry %s by name, as the table has loaded nothing of it: give its location as the route's status does, or retry without a name"
                            .formatted(Excerpts.of(location)));
        }
    }

    private final OpenTables tables;

    FileRetry(OpenTables tables) {
        this.tables = tables;
    }

    /** Tries the files that have failed again, and loads again what rollbacks have removed. This doubles no row. */
    public void retryAll(TableName table) {
        tables.get(table).commit(attempt -> {
            FileLedger ledger = new FileLedger(attempt.base(), attempt.io());
            ledger.retry(attempt.commitNumber());
            ledger.stage(attempt);
            return true;
        });
        LOG.info("The files of {} are tried again", table);
    }

    /**
     * Reads on in one file, even if it has changed, provided that it still begins with what the table has.
     *
     * @param fromStart loads all of the file instead. The rows that the table has of it stay
     */
    public void retry(TableName table, String location, boolean fromStart) {
        FileKey key = FileKey.of(location);
        tables.get(table).commit(attempt -> {
            FileLedger ledger = new FileLedger(attempt.base(), attempt.io());
            if (!ledger.knows(key)) {
                throw new UnknownFileException(location);
            }
            ledger.move(
                    key, fromStart ? FilePlace.START : ledger.find(key).place().reopened());
            ledger.retry(ledger.head().acceptedAt());
            ledger.stage(attempt);
            return true;
        });
        LOG.warn("A file of {} is read again from {}", table, fromStart ? "its start" : "its place");
    }
}
