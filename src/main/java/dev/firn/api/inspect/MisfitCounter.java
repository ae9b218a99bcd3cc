package dev.firn.api.inspect;

import dev.firn.model.schema.ColumnDefinition;
import dev.firn.model.schema.InvalidDeclarationException;
import dev.firn.model.schema.TableDefinition;
import dev.firn.model.table.TableName;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.record.row.VectorConverter;
import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.conversion.ConversionRules;
import dev.firn.table.conversion.PendingConversion;
import dev.firn.table.scan.DataFileReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;
import org.springframework.stereotype.Component;

/** Tries a conversion on a table's live rows, by the code that would carry it out, and changes nothing. */
@Component
public final class MisfitCounter {
    private static final Duration MAX_TIME = Duration.ofSeconds(10);
    // A batch is read into a third of its room, as its new columns need the rest.
    private static final int PARTS_OF_ROOM = 3;

    /**
     * What a conversion would do to the values.
     *
     * @param misfits how many values of the checked rows would be rescued, whole or in part
     * @param complete false if the time ran out before all rows were checked
     */
    public record MisfitCount(long checkedRows, long misfits, boolean complete) {}

    private final OpenTables tables;
    private final MemoryBudget budget;
    private final Limits limits;
    private final Ticker ticker;

    public MisfitCounter(OpenTables tables, MemoryBudget budget, Limits limits, Ticker ticker) {
        this.tables = tables;
        this.budget = budget;
        this.limits = limits;
        this.ticker = ticker;
    }

    /**
     * Reads only the columns that the declaration converts.
     *
     * @throws InvalidDeclarationException if it declares anything else
     * @throws IncompatibleDeclarationException if a column cannot be converted
     */
    public MisfitCount count(TableName name, TableDefinition declaration) {
        OpenTable open = tables.get(name);
        TableMetadata table = open.refresh();
        PendingConversion draft = ConversionRules.draft(table, typesOf(declaration, table.schema()));
        Map<Integer, Integer> newIds = new HashMap<>();
        draft.newFields(table.schema()).forEach((oldId, field) -> newIds.put(oldId, field.fieldId()));
        if (newIds.isEmpty()) {
            return new MisfitCount(0, 0, true);
        }
        Schema schema = draft.sideBySide(new Schema(table.schema().columns().stream()
                .filter(column -> !Collections.disjoint(
                        TypeUtil.indexById(Types.StructType.of(column)).keySet(), newIds.keySet()))
                .toList()));
        return count(
                open.view(table),
                schema,
                new VectorConverter(name.toString(), table.properties(), schema, newIds, null, draft.rescuedId()));
    }

    private Map<Integer, Type> typesOf(TableDefinition declaration, Schema schema) {
        Map<Integer, Type> types = new HashMap<>(declaration.conversions(schema, limits));
        List<ColumnDefinition> columns = Objects.requireNonNullElse(declaration.columns(), List.of());
        if (types.isEmpty() || types.size() < columns.size() || !declaration.equals(TableDefinition.of(columns))) {
            throw new InvalidDeclarationException(
                    "Invalid dry run: declare only columns that the table has, each with a type and \"convert\": true");
        }
        // Every value fits a type that Iceberg widens to, and even a column that cannot be converted may get it.
        types.entrySet()
                .removeIf(type -> type.getValue().isPrimitiveType()
                        && TypeUtil.isPromotionAllowed(
                                schema.findType(type.getKey()), type.getValue().asPrimitiveType()));
        return types;
    }

    private MisfitCount count(Table table, Schema schema, VectorConverter converter) {
        long startNanos = ticker.nanos();
        long batchBytes = MemoryPlan.OfBudget.SHOWN_ROWS.of(budget) / PARTS_OF_ROOM;
        DataFileReader reader = new DataFileReader(table, schema, budget);
        long checkedRows = 0;
        long misfits = 0;
        try (CloseableIterable<FileScanTask> tasks =
                table.newScan().planWith(ThreadPools.SAME_THREAD).planFiles()) {
            for (FileScanTask task : tasks) {
                try (DataFileReader.LiveRows rows = reader.open(task)) {
                    for (ReservedBatch next = rows.next(batchBytes); next != null; next = rows.next(batchBytes)) {
                        try (ReservedBatch batch = next) {
                            if (checkedRows > 0 && ticker.hasElapsed(startNanos, MAX_TIME)) {
                                return new MisfitCount(checkedRows, misfits, false);
                            }
                            misfits += converter.apply(batch.batch(), batch.memory());
                            checkedRows += batch.rows();
                        }
                    }
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read the rows of " + table.name(), e);
        }
        return new MisfitCount(checkedRows, misfits, true);
    }
}
