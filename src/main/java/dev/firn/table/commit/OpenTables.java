package dev.firn.table.commit;

import dev.firn.model.schema.NewTable;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryPlan.OfHeap;
import dev.firn.table.catalog.FeedHistory;
import dev.firn.table.catalog.TableCatalog;
import dev.firn.table.status.TableStatuses;
import io.micrometer.core.instrument.Meter;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/** The way to every table. Only tables that exist, or did until lately, take memory here. */
@Component
public final class OpenTables {
    private static final Logger LOG = LoggerFactory.getLogger(OpenTables.class);
    private static final Map<String, String> DEFAULTS = Map.of(
            TableProperties.FORMAT_VERSION,
            "2",
            TableProperties.METADATA_DELETE_AFTER_COMMIT_ENABLED,
            "true",
            FirnTableProperties.MAINTENANCE_ENABLED,
            "true");

    private static final String TABLE_TAG = "table";

    private final TableCatalog catalog;
    private final TableLoader loader;
    private final FeedHistory feedHistory;
    private final LoadedSchemaLimit loaded = new LoadedSchemaLimit(OfHeap.LOADED_SCHEMAS.bytes());
    private final List<RollbackListener> rollbacks = new CopyOnWriteArrayList<>();
    private final CommitSettings settings;
    private final MeterRegistry registry;
    private final Ticker ticker;
    private final TableStatuses statuses;
    private final LastCommitGauges lastCommits;
    private final Map<TableName, OpenTable> known = new ConcurrentHashMap<>();
    private final List<BiConsumer<TableName, TableMetadata>> listeners = new CopyOnWriteArrayList<>();
    private final List<Consumer<TableName>> evictionListeners = new CopyOnWriteArrayList<>();

    public OpenTables(
            TableCatalog catalog,
            RollbackListener rollbacks,
            CommitSettings settings,
            MeterRegistry registry,
            Ticker ticker) {
        this.catalog = catalog;
        this.loader = new TableLoader(catalog);
        this.feedHistory = new FeedHistory(catalog.notes());
        this.rollbacks.add(rollbacks);
        this.settings = settings;
        this.registry = registry;
        this.ticker = ticker;
        this.statuses = new TableStatuses(settings.timeout(), ticker);
        this.lastCommits = new LastCommitGauges(registry);
        onCommit(this::saw);
        onEvict(statuses::evict);
        onEvict(lastCommits::evict);
    }

    /** Where all work on tables reports how it fares. */
    public TableStatuses statuses() {
        return statuses;
    }

    /** Which sources have fed which tables, also those that are gone. */
    public FeedHistory feedHistory() {
        return feedHistory;
    }

    /** All tables in the catalog, sorted. */
    public List<TableName> list() {
        return catalog.list();
    }

    /** The table of this name if this process has seen it, without I/O. It may have been dropped since. */
    public Optional<OpenTable> known(TableName name) {
        return Optional.ofNullable(known.get(name));
    }

    /** The tables that this replica has opened. It does no I/O. */
    public Set<TableName> knownNames() {
        return Set.copyOf(known.keySet());
    }

    /**
     * The table of this name. One that is known may have been dropped since.
     *
     * @throws NoSuchTableException if there is none
     */
    public OpenTable get(TableName name) {
        return known(name)
                .or(() -> loader.open(name)
                        .map(handle -> known.computeIfAbsent(
                                name,
                                key -> new OpenTable(
                                        name,
                                        handle,
                                        loader,
                                        loaded,
                                        this::rolledBack,
                                        this::saw,
                                        this::newCommitter))))
                .orElseThrow(() -> absent(name));
    }

    /** The metadata that the catalog points to now, if the table exists. */
    public Optional<TableMetadata> refresh(TableName name) {
        try {
            return Optional.of(get(name).refresh());
        } catch (NoSuchTableException e) {
            statuses.sawAbsent(name);
            return Optional.empty();
        }
    }

    /** Creates a table with maintenance turned on, and returns false if it exists already. */
    public boolean create(TableName name, Schema schema, PartitionSpec spec, Map<String, String> properties) {
        return create(name, new NewTable(schema, spec, properties), null);
    }

    /** The same, in this folder if one is given. */
    public boolean create(TableName name, NewTable table, @Nullable String location) {

        try {
            catalog.create(name, table.withDefaults(DEFAULTS), location);
            name.warnOfCapitals();
            return true;
        } catch (AlreadyExistsException e) {
            return false;
        }
    }

    /** Renames a table as {@link TableCatalog#rename} does, and evicts its old name. */
    public void rename(TableName from, TableName to) {
        catalog.rename(from, to);
        evict(from);
    }

    /** Tells the listener of each commit of this process, on the committing thread. It must not block. */
    public void onCommit(BiConsumer<TableName, TableMetadata> listener) {
        listeners.add(listener);
    }

    /** Tells the listener of each evicted table, once its meters are removed, so that it can forget the table too. */
    public void onEvict(Consumer<TableName> listener) {
        evictionListeners.add(listener);
    }

    /**
     * Forgets a table that was dropped, with every meter that has its name as the tag {@code table}. Commits that are
     * under way go on, and a new table of the same name starts afresh.
     */
    public void evict(TableName name) {
        Optional.ofNullable(known.remove(name)).ifPresent(loaded::remove);
        registry.getMeters().stream()
                .filter(meter -> name.toString().equals(meter.getId().getTag(TABLE_TAG)))
                .forEach(registry::remove);
        evictionListeners.forEach(listener -> listener.accept(name));
    }

    /** Evicts the tables that others have dropped or renamed. */
    public void evictDropped() {
        Set<TableName> unlisted = new HashSet<>(known.keySet());
        // Work that ends after an eviction registers its meters again.
        for (Meter meter : registry.getMeters()) {
            Optional.ofNullable(meter.getId().getTag(TABLE_TAG))
                    .filter(TableName::isParsable)
                    .map(TableName::parse)
                    .ifPresent(unlisted::add);
        }
        Set<TableName> listed = new HashSet<>(list());
        unlisted.removeAll(listed);
        statuses.forgetUncreated(listed);
        // A catalog need not list every table that it serves.
        unlisted.stream().filter(this::isAbsent).forEach(this::evict);
    }

    private boolean isAbsent(TableName name) {
        try {
            return catalog.pointer(name).isEmpty();
        } catch (RuntimeException e) {
            LOG.debug("Cannot tell whether {} was dropped", name, e);
            return false;
        }
    }

    static NoSuchTableException absent(TableName name) {
        return new NoSuchTableException("Cannot find table %s: check the name, or declare it with PUT", name);
    }

    /** Adds a listener that stages its changes in the commit which records a rollback. */
    public void onRollback(RollbackListener listener) {
        rollbacks.add(listener);
    }

    private void rolledBack(CommitAttempt attempt, long standingCommit) {
        rollbacks.forEach(listener -> listener.rolledBack(attempt, standingCommit));
    }

    private void saw(TableName name, TableMetadata metadata) {
        statuses.saw(name, metadata);
        lastCommits.saw(name, metadata);
    }

    private TableCommitter newCommitter(OpenTable table) {
        return new TableCommitter(
                table.name(),
                table::refreshed,
                metadata -> listeners.forEach(listener -> listener.accept(table.name(), metadata)),
                new CommitMeters(registry, table.name().toString(), ticker),
                statuses,
                settings.timeout(),
                ticker);
    }
}
