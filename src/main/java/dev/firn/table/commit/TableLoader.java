package dev.firn.table.commit;

import dev.firn.model.table.TableName;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.catalog.TablePointer;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;

/**
 * Loads tables that are not in memory, only a few at a time. The memory budget cannot limit this, as the size of a
 * table's metadata is not known before it is read. A table whose loading hangs blocks only one of the places, however
 * many threads ask for it.
 */
final class TableLoader {
    static final int MAX_TABLES = 16;

    private final TableCatalog catalog;
    private final Map<TableName, Integer> threadsByTable = new HashMap<>();

    TableLoader(TableCatalog catalog) {
        this.catalog = catalog;
    }

    Optional<TablePointer> open(TableName name) {
        enter(name);
        try {
            return catalog.open(name);
        } finally {
            leave(name);
        }
    }

    private synchronized void enter(TableName name) {
        try {
            while (threadsByTable.size() >= MAX_TABLES && !threadsByTable.containsKey(name)) {
                wait();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new CancellationException("Cannot read table %s, as Firn is stopping".formatted(name));
        }
        threadsByTable.merge(name, 1, Integer::sum);
    }

    private synchronized void leave(TableName name) {
        if (threadsByTable.computeIfPresent(name, (key, threads) -> threads == 1 ? null : threads - 1) == null) {
            notifyAll();
        }
    }
}
