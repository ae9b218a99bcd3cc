package dev.firn.maintenance;

import dev.firn.catalog.TableCatalog;
import dev.firn.table.TableName;
import java.time.Clock;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.apache.iceberg.TableMetadata;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Knows of each table in the catalog where it keeps its files and whether upkeep has business with it. A new name is
 * read at once and a known one seldom, since most tables of a large catalog are not Firn's.
 */
final class TableLocationIndex {
    private static final Logger LOG = LoggerFactory.getLogger(TableLocationIndex.class);
    private static final int INTERVALS_TRUSTED = 60;
    private static final int INTERVALS_UNTIL_RETRY = 2;

    /** A table that cannot be read has no locations, unless the catalog says where its metadata is. */
    private record Site(TableLocations locations, boolean attended, long untilMillis) {}

    private final TableCatalog store;
    private final long intervalMillis;
    private final Clock clock;
    private final Map<TableName, Site> sites = new ConcurrentHashMap<>();

    TableLocationIndex(TableCatalog store, MaintenanceSettings settings, Clock clock) {
        this.store = store;
        this.intervalMillis = Math.min(settings.interval().toMillis(), TimeUnit.MINUTES.toMillis(1));
        this.clock = clock;
    }

    /** The tables that have automatic upkeep, or state of Firn's. */
    List<TableName> attended() {
        return where(Site::attended);
    }

    /** The other tables that keep files in, above or below this one's folders. */
    List<TableName> neighbours(TaskContext job) {
        TableLocations own = TableLocations.of(job.metadata());
        return where(site -> site.locations().overlap(own)).stream()
                .filter(name -> !name.equals(job.name()))
                .toList();
    }

    /** The tables that may be anywhere. */
    List<TableName> unlocated() {
        return where(site -> site.locations().folders().isEmpty());
    }

    void saw(TableName name, TableMetadata table) {
        sites.put(name, siteOf(table));
    }

    /** Has the table read again if a commit has changed whether it is attended. */
    void changed(TableName name, boolean attended) {
        sites.computeIfPresent(name, (key, site) -> site.attended() == attended ? site : null);
    }

    private List<TableName> where(Predicate<Site> test) {
        List<TableName> names = store.list();
        sites.keySet().retainAll(new HashSet<>(names));
        return names.stream()
                .filter(name -> site(name).filter(test).isPresent())
                .toList();
    }

    private Optional<Site> site(TableName name) {
        Site known = sites.get(name);
        if (known != null && clock.millis() < known.untilMillis()) {
            return Optional.of(known);
        }
        Optional<Site> found;
        try {
            found = store.open(name).map(table -> siteOf(table.current()));
        } catch (RuntimeException e) {
            LOG.debug("Cannot read table {}", name, e);
            TableLocations locations =
                    known == null || known.locations().folders().isEmpty() ? guess(name) : known.locations();
            found = Optional.of(new Site(locations, known != null && known.attended(), after(INTERVALS_UNTIL_RETRY)));
        }
        found.ifPresent(site -> sites.put(name, site));
        return found;
    }

    private Site siteOf(TableMetadata table) {
        return new Site(TableLocations.of(table), MaintenancePolicy.isAttended(table), after(INTERVALS_TRUSTED));
    }

    private TableLocations guess(TableName name) {
        try {
            return TableLocations.of(store.pointer(name).stream()
                    .map(pointer -> pointer.metadataLocation().replaceFirst("(/metadata)?/[^/]*$", "")));
        } catch (RuntimeException e) {
            return new TableLocations(List.of());
        }
    }

    private long after(int intervals) {
        return clock.millis() + intervals * intervalMillis;
    }
}
