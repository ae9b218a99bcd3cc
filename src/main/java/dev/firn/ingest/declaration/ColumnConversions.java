package dev.firn.ingest.declaration;

import dev.firn.maintenance.schedule.MaintenanceService;
import dev.firn.model.table.TableName;
import dev.firn.runtime.concurrent.Futures;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.conversion.ConversionRules;
import dev.firn.table.conversion.ConvertedColumns;
import dev.firn.table.conversion.PendingConversion;
import java.util.HashMap;
import java.util.Map;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Type;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.stereotype.Component;

/** Begins conversions of columns, as declared or as records need them, and finishes those of small tables at once. */
@Component
public final class ColumnConversions implements ColumnWidener {
    private static final Logger LOG = LoggerFactory.getLogger(ColumnConversions.class);

    private final OpenTables tables;
    private final MaintenanceService maintenance;

    public ColumnConversions(OpenTables tables, MaintenanceService maintenance) {
        this.tables = tables;
        this.maintenance = maintenance;
        tables.onRollback((attempt, standingCommit) -> ConvertedColumns.restore(attempt));
    }

    /** Finishes the table's pending conversion if that is quick, and returns whether none is left to the background. */
    public boolean finishIfSmall(TableName name) {
        if (PendingConversion.of(tables.get(name).refresh()).isEmpty()) {
            return true;
        }
        maintenance.convertIfSmall(name);
        return PendingConversion.of(tables.get(name).refresh()).isEmpty();
    }

    @Override
    public boolean mayWiden(TableMetadata table, int fieldId) {
        return ConversionRules.mayWiden(table, fieldId);
    }

    @Override
    public boolean widen(TableName name, Map<Integer, Type> types) {
        Schema before = tables.get(name).commit(attempt -> {
            Map<Integer, Type> allowed = new HashMap<>(types);
            allowed.keySet().removeIf(id -> !mayWiden(attempt.base(), id));
            if (!allowed.isEmpty()) {
                ConversionRules.begin(attempt, allowed, true);
            }
            return attempt.base().schema();
        });
        try {
            finishIfSmall(name);
        } catch (RuntimeException e) {
            // The batch does not depend on it: the values that do not fit are rescued or become dead letters.
            LOG.warn("Cannot widen columns of {} yet: {}", name, Futures.describe(e));
        }
        return !tables.get(name).refresh().schema().sameSchema(before);
    }
}
