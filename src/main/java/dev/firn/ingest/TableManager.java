package dev.firn.ingest;

import dev.firn.commit.TableRegistry;
import dev.firn.dedup.SchemaRequirement;
import dev.firn.memory.Limits;
import dev.firn.schema.NewTable;
import dev.firn.schema.TableDefinition;
import dev.firn.table.FirnTableProperties;
import dev.firn.table.TableName;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.NoSuchTableException;
import org.springframework.stereotype.Component;

/** Creates tables and changes them, as their owners declare or as records require. */
@Component
public final class TableManager {

    private final TableRegistry tables;
    private final Limits limits;
    private final IngestSettings settings;
    private final Map<TableName, Boolean> autoCreated = new ConcurrentHashMap<>();

    public TableManager(TableRegistry tables, Limits limits, IngestSettings settings) {
        this.tables = tables;
        this.limits = limits;
        this.settings = settings;
    }

    /** Creates the table or changes it, in one swap, and returns whether it was created. */
    public boolean declare(TableName name, TableDefinition declaration) {
        name.requireWritable();
        if (tables.refresh(name).isEmpty()) {
            name.requireCreatable();
            NewTable table = declaration.newTable(limits);
            if (tables.create(name, table.schema(), table.spec(), table.properties())) {
                return true;
            }
        }
        alter(name, declaration);
        return false;
    }

    void alter(TableName name, TableDefinition definition) {
        tables.get(name).commit(attempt -> {
            definition.applyTo(attempt.table(), limits);
            return true;
        });
    }

    /** Gives the table a schema that was inferred for this state of it. Does nothing if the table has changed since. */
    void evolve(TableName name, TableMetadata inferredFor, Schema evolved) {
        tables.get(name).commit(attempt -> {
            boolean unchanged = SchemaRequirement.of(inferredFor, false).holdsFor(attempt.base())
                    && inferredFor.lastColumnId() == attempt.base().lastColumnId()
                    && inferredFor.specs().size() == attempt.base().specs().size();
            if (unchanged) {
                attempt.setSchema(evolved);
            }
            return unchanged;
        });
    }

    /** Rejects a table that records may not create. */
    void requireAutoCreatable(TableName name) {
        name.requireCreatable();
        if (!settings.autoCreate()) {
            throw new NoSuchTableException(
                    "Cannot find table %s, and firn.auto-create is false: declare it with PUT /v1/tables/%s",
                    name, name);
        }
    }

    /** Creates a table for records that have come, unless another writer is first. */
    synchronized void autoCreate(TableName name, Schema schema) {
        List<TableName> existing = tables.list().stream()
                .filter(table -> !table.isDeadLetters() && !table.equals(name))
                .toList();
        // Only a catalog that is full by name alone is worth reading table by table.
        if (existing.size() >= limits.tables()
                && existing.stream().filter(this::isAutoCreated).count() >= limits.tables()) {
            throw new BatchRejectedException(
                    BatchRejectedException.Cause.TOO_MANY_TABLES,
                    "Cannot create table %s, as %d tables were auto-created: declare it with PUT, or raise firn.limits.tables"
                            .formatted(name, limits.tables()));
        }
        if (tables.create(
                name, schema, PartitionSpec.unpartitioned(), Map.of(FirnTableProperties.AUTO_CREATED, "true"))) {
            autoCreated.put(name, true);
        } else if (tables.refresh(name).isEmpty()) {
            throw new AlreadyExistsException(
                    "Cannot create table %s, as a view or the like has its name: use another", name);
        }
    }

    private boolean isAutoCreated(TableName name) {
        return autoCreated.computeIfAbsent(
                name,
                key -> tables.refresh(name)
                        .map(metadata -> metadata.propertyAsBoolean(FirnTableProperties.AUTO_CREATED, false))
                        .orElse(false));
    }
}
