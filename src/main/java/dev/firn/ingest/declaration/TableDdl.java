package dev.firn.ingest.declaration;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.TableFaults;
import dev.firn.ingest.journal.Journal;
import dev.firn.maintenance.schedule.MaintenanceService;
import dev.firn.maintenance.schedule.TaskType;
import dev.firn.model.schema.NewTable;
import dev.firn.model.schema.OnDuplicates;
import dev.firn.model.schema.TableDefinition;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.InferredColumns;
import dev.firn.model.table.TableName;
import dev.firn.model.table.UpsertKey;
import dev.firn.record.column.TargetTable;
import dev.firn.record.transform.TransformCompiler;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.runtime.memory.Limits;
import dev.firn.table.commit.MetadataSize;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.conversion.ConversionRules;
import dev.firn.table.dedup.SchemaRequirement;
import dev.firn.table.status.Activity;
import dev.firn.table.upsert.KeyDeclaration;
import dev.firn.table.upsert.UpsertService;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.apache.iceberg.exceptions.ValidationException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/** Creates tables and changes them, as their owners declare or as records require. */
@Component
public final class TableDdl {

    private static final Logger LOG = LoggerFactory.getLogger(TableDdl.class);

    private final OpenTables tables;
    private final MaintenanceService maintenance;
    private final UpsertService upserts;
    private final Journal journal;
    private final Limits limits;
    private final TransformCheck transforms;
    private final IngestSettings settings;
    private final TableTemplates templates;
    private final Map<TableName, Boolean> autoCreated = new ConcurrentHashMap<>();

    /** The tables that are being auto-created, once for each call. */
    private final List<TableName> creating = new ArrayList<>();

    public TableDdl(
            OpenTables tables,
            MaintenanceService maintenance,
            UpsertService upserts,
            Journal journal,
            Limits limits,
            TransformCompiler transforms,
            IngestSettings settings) {
        this.tables = tables;
        this.maintenance = maintenance;
        this.upserts = upserts;
        this.journal = journal;
        this.limits = limits;
        this.transforms = new TransformCheck(transforms);
        this.settings = settings;
        this.templates = new TableTemplates(settings.templates(), limits, this.transforms);
        tables.onEvict(autoCreated::remove);
    }

    /** Creates the table or changes it, in one swap, and returns whether it was created. */
    public boolean declare(TableName name, TableDefinition declaration) {
        name.requireWritable();
        try {
            boolean created = createOrAlter(name, declaration);
            tables.statuses().succeeded(name, Activity.CHANGES);
            return created;
        } catch (RuntimeException e) {
            TableFaults.declarationFailed(tables.statuses(), name, e);
            throw e;
        }
    }

    private boolean createOrAlter(TableName name, TableDefinition declaration) {
        if (tables.refresh(name).isEmpty()) {
            name.requireCreatable();
            NewTable table = declaration.newTable(limits).withDefaults(settings.tableDefaults());
            transforms.requireUsable(table.schema(), table.properties());
            if (tables.create(name, table, null)) {
                return true;
            }
        }
        alter(name, declaration);
        return false;
    }

    public void alter(TableName name, TableDefinition definition) {
        journal.flushForChange(name);
        try (KeyDeclaration keys = new KeyDeclaration(upserts, withRoom(name))) {
            keys.commit(attempt -> {
                definition.applyTo(attempt.table(), limits);
                DatabaseMirrors.requireStillFollows(attempt.base(), attempt.staged());
                keys.stage(attempt, Objects.requireNonNullElse(definition.onDuplicates(), OnDuplicates.REFUSE));
                transforms.requireAllowed(attempt.base(), attempt.staged());
                MetadataSize.requireRoomForProperties(name.toString(), attempt.base(), attempt.staged());
                ConversionRules.begin(
                        attempt, definition.conversions(attempt.table().schema(), limits), false);
            });
        }
    }

    /** Gives the table a schema that was inferred for this state of it. Returns false if the table has changed since. */
    public boolean evolve(TableName name, TableMetadata inferredFor, Schema evolved) {
        return withRoom(name).commit(attempt -> {
            boolean unchanged = SchemaRequirement.of(inferredFor, false).holdsFor(attempt.base())
                    && inferredFor.lastColumnId() == attempt.base().lastColumnId()
                    && inferredFor.specs().size() == attempt.base().specs().size();
            if (unchanged) {
                attempt.setSchema(evolved);
                InferredColumns.of(attempt.base().properties())
                        .withAdded(inferredFor.lastColumnId(), evolved)
                        .commitTo(attempt.table());
            }
            return unchanged;
        });
    }

    /** Each change adds a whole schema to the metadata, and changes can come faster than the background expires them. */
    private OpenTable withRoom(TableName name) {
        OpenTable table = tables.get(name);
        if (MetadataSize.bytes(table.lastSeen().orElseGet(table::refresh)) > MetadataSize.SOFT_LIMIT_BYTES) {
            try {
                maintenance.runIfDue(name, TaskType.EXPIRY);
            } catch (RuntimeException e) {
                // The change may be the one that mends it, and the commit has a hard limit of its own.
                LOG.warn("Cannot expire snapshots of {}, whose metadata is large: {}", name, Futures.describe(e));
            }
        }
        return table;
    }

    /** Rejects a table that records may not create. */
    public void requireAutoCreatable(TableName name) {
        name.requireCreatable();
        if (!settings.autoCreate()) {
            throw new NoSuchTableException(
                    "Cannot find table %s, and firn.auto-create is false: declare it with PUT /v1/tables/%s",
                    name, name);
        }
    }

    /** Rejects these tables unless records may create all of them that do not exist. */
    public void requireAutoCreatable(List<TableName> names) {
        Set<TableName> absent = new HashSet<>();
        for (TableName name : names) {
            if (tables.refresh(name).isEmpty()) {
                requireAutoCreatable(name);
                absent.add(name);
            }
            if (absent.size() > limits.tables()) {
                break;
            }
        }
        if (!absent.isEmpty()) {
            requireRoomFor(Collections.max(absent), absent);
        }
    }

    /** Whether records would create this table as an upsert table. */
    public boolean hasKeyedTemplate(TableName name) {
        return templates
                .find(name)
                .filter(table -> UpsertKey.isUpsertMode(table.properties()))
                .isPresent();
    }

    /** What to decode against for a table that records would create now. */
    public TargetTable newTarget(TableName name) {
        return templates
                .find(name)
                .map(template -> template.withDefaults(settings.tableDefaults()))
                .map(table ->
                        TableMetadata.newTableMetadata(table.schema(), table.spec(), "unused", table.properties()))
                .map(metadata -> TargetTable.of(name.toString(), metadata))
                .orElseGet(() -> TargetTable.absent(name.toString(), settings.tableDefaults()));
    }

    /**
     * Creates a table for records that have come, and returns whether it has this schema now. It has not if another
     * writer was first, or if a template declares it: the records' columns are then added as to any table.
     */
    public boolean autoCreate(TableName name, Schema schema) {
        // No lock is held while the catalog is asked. Creations that began earlier count as done instead.
        Set<TableName> earlier;
        synchronized (creating) {
            earlier = new HashSet<>(creating);
            creating.add(name);
        }
        try {
            requireRoomFor(name, earlier);
            Optional<NewTable> template = templates.find(name);
            return create(name, template.orElseGet(() -> inferred(schema))) && template.isEmpty();
        } finally {
            synchronized (creating) {
                creating.remove(name);
            }
        }
    }

    private void requireRoomFor(TableName name, Set<TableName> beingCreated) {
        Set<TableName> others = new HashSet<>(tables.list());
        others.addAll(beingCreated);
        others.removeIf(table -> table.isDeadLetters() || table.equals(name));
        // Only a catalog that is full by name alone is worth reading table by table.
        if (others.size() >= limits.tables()
                && others.stream()
                                .filter(table -> beingCreated.contains(table) || isAutoCreated(table))
                                .count()
                        >= limits.tables()) {
            throw new BatchRejectedException(
                    BatchRejectedException.Cause.TOO_MANY_TABLES,
                    "Cannot create table %s, as more than %d tables would be auto-created: declare it with PUT, or raise firn.limits.tables"
                            .formatted(name, limits.tables()));
        }
    }

    private static NewTable inferred(Schema schema) {
        return new NewTable(
                schema,
                PartitionSpec.unpartitioned(),
                InferredColumns.NONE.withAdded(0, schema).addTo(Map.of()));
    }

    private boolean create(TableName name, NewTable table) {
        boolean created = tables.create(
                name,
                table.withDefaults(settings.tableDefaults())
                        .withDefaults(Map.of(FirnTableProperties.AUTO_CREATED, "true")),
                null);
        if (created) {
            autoCreated.remove(name);
        } else if (tables.refresh(name).isEmpty()) {
            throw new ValidationException(
                    "Cannot create table %s, as a view or the like has its name: use another", name);
        }
        return created;
    }

    private boolean isAutoCreated(TableName name) {
        Boolean known = autoCreated.get(name);
        if (known != null) {
            return known;
        }
        Optional<Boolean> found = tables.refresh(name)
                .map(metadata -> metadata.propertyAsBoolean(FirnTableProperties.AUTO_CREATED, false));
        found.ifPresent(value -> autoCreated.put(name, value));
        return found.orElse(false);
    }
}
