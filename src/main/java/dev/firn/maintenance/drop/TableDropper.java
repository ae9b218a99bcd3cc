package dev.firn.maintenance.drop;

import dev.firn.maintenance.MaintenanceSettings;
import dev.firn.maintenance.TableLocationIndex;
import dev.firn.maintenance.Throttle;
import dev.firn.model.table.TableFeed;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.deadletter.DeadLetterOwnership;
import dev.firn.table.journal.JournaledRecords;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.exceptions.CommitFailedException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.exceptions.ValidationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/**
 * Drops a table with its dead letters and, if asked, deletes their files. Every route that drops a table comes here.
 */
@Component
public final class TableDropper {
    private static final Logger LOG = LoggerFactory.getLogger(TableDropper.class);

    private final Catalog catalog;
    private final TableCatalog store;
    private final OpenTables tables;
    private final DeadLetterOwnership deadLetters;
    private final JournaledRecords journal;
    private final List<TableFeed> feeds;
    private final MaintenanceSettings settings;
    private final Ticker ticker;

    public TableDropper(
            Catalog catalog,
            TableCatalog store,
            OpenTables tables,
            DeadLetterOwnership deadLetters,
            JournaledRecords journal,
            List<TableFeed> feeds,
            MaintenanceSettings settings,
            Ticker ticker) {
        this.catalog = catalog;
        this.store = store;
        this.tables = tables;
        this.deadLetters = deadLetters;
        this.journal = journal;
        this.feeds = feeds;
        this.settings = settings;
        this.ticker = ticker;
    }

    /**
     * Returns once the tables are out of the catalog and, with {@code purge}, their files are deleted. No file is
     * deleted before that, so a failure never leaves a table that lacks some.
     *
     * @throws NoSuchTableException if there is no such table
     * @throws ValidationException if a route feeds the table or it may not be purged, and then nothing was dropped.
     *     Also if it was dropped but some of its files or its dead letters remain
     * @throws CommitFailedException if, without {@code purge}, the records that wait in the journal cannot be committed first
     */
    public void drop(TableName name, boolean purge) {
        Optional<TableMetadata> main = read(name, purge);
        main.ifPresent(table -> {
            requireUnfed(name, table);
            flush(name, purge);
        });
        List<TableName> names = new ArrayList<>(List.of(name));
        main.flatMap(table -> deadLetters.letterTable(name, table)).ifPresent(names::add);
        List<TablePurge> purges = purge ? names.stream().map(this::planPurge).toList() : List.of();

        if (!remove(name)) {
            throw new NoSuchTableException("Cannot drop table %s, as there is none: check the name", name);
        }
        try {
            // Looked up again, as a producer may have created the table anew by now, with a dead-letter table of its
            // own.
            main.flatMap(table -> deadLetters.letterTable(name, table)).ifPresent(this::remove);
            // What was acknowledged since the flush goes with the table. If the table's metadata cannot be read, its
            // entries stay, and are reported.
            main.map(TableMetadata::uuid).ifPresent(uuid -> journal.discard(name, uuid));
            // A fresh index, as a shared one may remember other tables' locations from an hour ago.
            purges.forEach(each -> each.run(new TableLocationIndex(store, settings, ticker)));
            if (purge) {
                journal.scrub();
            }
        } catch (RuntimeException e) {
            // The caller is told not to try again, as a second call would find no table.
            LOG.warn("Cannot finish the drop of {}", name, e);
            List<String> left = Stream.of(
                            names.stream().skip(1).map(letters -> "table " + letters),
                            purges.stream().map(each -> "folder " + each.root()),
                            Stream.of("its entries in the journal"))
                    .flatMap(parts -> parts)
                    .toList();
            throw new ValidationException(
                    "Cannot finish the drop of %s, which is gone, for a cause that is in Firn's log: remove what it left of %s",
                    name, String.join(", ", left));
        }
    }

    /** A table that is dropped without a purge can be registered again, so it must have all that was acknowledged. */
    private void flush(TableName name, boolean purge) {
        // This also waits for the table of dead letters that a round may create, so that the drop finds it.
        journal.flushForChange(name);
        if (purge) {
            return;
        }
        try {
            journal.flush(name);
        } catch (NoSuchTableException e) {
            throw e;
        } catch (RuntimeException e) {
            throw new CommitFailedException(
                    e,
                    "Cannot drop %s before it has the records that wait in the journal, which only a purge discards",
                    name);
        }
    }

    private void requireUnfed(TableName name, TableMetadata table) {
        for (TableFeed feed : feeds) {
            feed.routeInto(name, table).ifPresent(route -> {
                throw new ValidationException(
                        "Cannot drop %s while %s feeds it: remove the route from every replica first", name, route);
            });
        }
    }

    private boolean remove(TableName name) {
        boolean removed = catalog.dropTable(name.identifier(), false);
        tables.evict(name);
        if (removed) {
            LOG.info("Dropped {}", name);
        }
        return removed;
    }

    /** Returns nothing if the metadata is lost or damaged. Such a table can still be dropped, but not purged. */
    private Optional<TableMetadata> read(TableName name, boolean purge) {
        try {
            return Optional.of(tables.get(name).refresh());
        } catch (NotFoundException | IllegalStateException e) {
            LOG.warn("Cannot read {}, which is to be dropped: {}", name, Futures.describe(e));
            ValidationException.check(
                    !purge, "Cannot purge %s, whose metadata cannot be read: drop it without a purge", name);
            return Optional.empty();
        }
    }

    private TablePurge planPurge(TableName name) {
        OpenTable table = tables.get(name);
        TableMetadata metadata = table.refresh();
        ValidationException.check(
                metadata.propertyAsBoolean(TableProperties.GC_ENABLED, TableProperties.GC_ENABLED_DEFAULT),
                "Cannot purge %s, as gc.enabled is false and so other tables may use its files: set it to true, or drop the table without a purge",
                name);
        return new TablePurge(
                table.view(metadata),
                () -> deadLetters.payloadFiles(name),
                tables,
                journal,
                new Throttle(1, () -> false, () -> false, ticker));
    }
}
