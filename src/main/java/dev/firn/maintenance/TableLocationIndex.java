package dev.firn.maintenance;

import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.table.catalog.TableCatalog;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.apache.iceberg.TableMetadata;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Remembers where each table of the catalog keeps its files, and whether maintenance manages it. A table with a new
 * name is read at once. A known one is seldom read again, since most tables of a large catalog are not Firn's, and
 * never while the catalog shows that it has had no commit.
 */
public final class TableLocationIndex {
    private static final Logger LOG = LoggerFactory.getLogger(TableLocationIndex.class);
    private static final int INTERVALS_TRUSTED = 60;
    private static final int INTERVALS_UNTIL_RETRY = 2;

    /** A table that cannot be read has no locations, unless the catalog says where its metadata is. */
    private record Entry(
            TableLocations locations,
            @Nullable String uuid,
            boolean managed,
            @Nullable String metadata,
            long untilNanos) {}

    private final TableCatalog catalog;
    private final long intervalNanos;
    private final Ticker ticker;
    private final Map<TableName, Entry> entries = new ConcurrentHashMap<>();

    public TableLocationIndex(TableCatalog catalog, MaintenanceSettings settings, Ticker ticker) {
        this.catalog = catalog;
        this.intervalNanos = Math.min(settings.interval().toNanos(), TimeUnit.MINUTES.toNanos(1));
        this.ticker = ticker;
    }

    /**
     * Those of the listed tables that have automatic maintenance, or state of Firn's.
     *
     * @param isUrgent whether to read a table as soon as the catalog shows a commit, which may have made it one of those
     */
    public List<TableName> managed(Map<TableName, Optional<String>> listed, Predicate<TableName> isUrgent) {
        listed.forEach((name, metadata) -> entries.computeIfPresent(
                name,
                (key, entry) -> !entry.managed() && isUrgent.test(name) && !isCurrent(entry, metadata) ? null : entry));
        return where(listed, Entry::managed);
    }

    /** The other tables that keep files in, above or below this one's folders. */
    public List<TableName> neighbours(TaskContext context) {
        return overlapping(TableLocations.of(context.metadata())).stream()
                .filter(name -> !name.equals(context.name()))
                .toList();
    }

    /** The tables that keep files in, above or below these folders. */
    public List<TableName> overlapping(TableLocations folders) {
        return where(entry -> entry.locations().overlap(folders));
    }

    public boolean hasUuid(String uuid) {
        return !where(entry -> uuid.equalsIgnoreCase(entry.uuid())).isEmpty();
    }

    /** The tables that cannot be read, and whose files could thus be in any folder. */
    public List<TableName> unlocated() {
        return where(entry -> entry.locations().folders().isEmpty());
    }

    public void saw(TableName name, TableMetadata table) {
        entries.put(name, entryOf(table));
    }

    /** Has the table read again if a commit has changed whether it is managed. */
    public void changed(TableName name, boolean managed) {
        entries.computeIfPresent(name, (key, entry) -> entry.managed() == managed ? entry : null);
    }

    private List<TableName> where(Predicate<Entry> test) {
        return where(catalog.listWithLocations(), test);
    }

    private List<TableName> where(Map<TableName, Optional<String>> listed, Predicate<Entry> test) {
        entries.keySet().retainAll(listed.keySet());
        return listed.entrySet().stream()
                .filter(table ->
                        entry(table.getKey(), table.getValue()).filter(test).isPresent())
                .map(Map.Entry::getKey)
                .toList();
    }

    private static boolean isCurrent(Entry entry, Optional<String> metadata) {
        return metadata.isPresent() && metadata.get().equals(entry.metadata());
    }

    private Optional<Entry> entry(TableName name, Optional<String> metadata) {
        Entry known = entries.get(name);
        if (known != null && (isCurrent(known, metadata) || ticker.nanos() - known.untilNanos() < 0)) {
            return Optional.of(known);
        }
        Optional<Entry> found;
        try {
            found = catalog.open(name).map(table -> entryOf(table.current()));
        } catch (RuntimeException e) {
            LOG.debug("Cannot read table {}", name, e);
            TableLocations locations =
                    known == null || known.locations().folders().isEmpty() ? guess(name) : known.locations();
            found = Optional.of(
                    new Entry(locations, null, known != null && known.managed(), null, after(INTERVALS_UNTIL_RETRY)));
        }
        found.ifPresent(entry -> entries.put(name, entry));
        return found;
    }

    private Entry entryOf(TableMetadata table) {
        return new Entry(
                TableLocations.of(table),
                table.uuid(),
                MaintenancePolicy.isManaged(table),
                table.metadataFileLocation(),
                after(INTERVALS_TRUSTED));
    }

    private TableLocations guess(TableName name) {
        try {
            return TableLocations.of(catalog.pointer(name).stream()
                    .map(pointer -> pointer.metadataLocation().replaceFirst("(/metadata)?/[^/]*$", "")));
        } catch (RuntimeException e) {
            return new TableLocations(List.of());
        }
    }

    private long after(int intervals) {
        return ticker.nanos() + intervals * intervalNanos;
    }
}
