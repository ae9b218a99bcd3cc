package dev.firn.maintenance;

import dev.firn.model.table.TableName;

/** Another writer changed what a task had built on. Nothing was committed, and the task may start again. */
public final class ConcurrentChangeException extends RuntimeException {
    public ConcurrentChangeException(TableName table) {
        super("Cannot finish maintenance of %s, as another writer changed the same files".formatted(table));
    }
}
