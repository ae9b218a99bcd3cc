package dev.firn.record.inference;

import dev.firn.record.column.CompiledField;
import dev.firn.record.column.TargetTable;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.record.value.ConversionErrors;
import dev.firn.record.value.Warnings;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;

/**
 * A table's schema as some records need it.
 *
 * @param addedColumns the full names of the new columns, without those that lie in another
 * @param warnings about the types of the new columns
 */
public record EvolvedSchema(Schema schema, List<String> addedColumns, List<String> warnings) {
    /** The table's schema as it is. */
    public static EvolvedSchema unchanged(Schema schema) {
        return new EvolvedSchema(schema, List.of(), List.of());
    }

    /** The same with a {@link RescuedColumn} at its end. */
    public EvolvedSchema withRescuedColumn(int lastColumnId) {
        List<Types.NestedField> fields = new ArrayList<>(schema.columns());
        int id = Math.max(lastColumnId, schema.highestFieldId()) + 1;
        fields.add(Types.NestedField.optional(
                id, RescuedColumn.NAME, Types.StringType.get(), "Values that fit no column, by JSON Pointer"));
        return new EvolvedSchema(
                new Schema(fields, schema.identifierFieldIds()),
                Stream.concat(addedColumns.stream(), Stream.of(RescuedColumn.NAME))
                        .toList(),
                warnings);
    }

    /** Applies additions to structs and promotions. For a new table, the ids are those that creating it assigns. */
    static EvolvedSchema of(
            TargetTable target,
            CompiledField root,
            Map<CompiledField, InferredField> additions,
            Map<CompiledField, Type> promotions) {
        Builder builder = new Builder(target, additions, promotions);
        Schema schema = new Schema(
                builder.evolve(root).asStructType().fields(), target.schema().identifierFieldIds());
        return new EvolvedSchema(schema, List.copyOf(builder.added), List.copyOf(builder.warnings));
    }

    private static final class Builder {
        private final Map<CompiledField, InferredField> additions;
        private final Map<CompiledField, Type> promotions;
        private final ConversionErrors errors;
        private final AtomicInteger lastId;
        private final List<String> added = new ArrayList<>();
        private final List<String> warnings = new ArrayList<>();

        Builder(TargetTable target, Map<CompiledField, InferredField> additions, Map<CompiledField, Type> promotions) {
            this.additions = additions;
            this.promotions = promotions;
            this.errors = new ConversionErrors(target);
            this.lastId = new AtomicInteger(target.lastColumnId());
        }

        Type evolve(CompiledField field) {
            if (!field.type.isNestedType()) {
                return promotions.getOrDefault(field, field.type);
            }
            List<Types.NestedField> fields = new ArrayList<>();
            for (CompiledField part : field.parts) {
                fields.add(Types.NestedField.from(part.definition)
                        .ofType(evolve(part))
                        .build());
            }
            InferredField more = additions.get(field);
            if (more != null) {
                fields.addAll(TypeUtil.assignFreshIds(more.type(), lastId::incrementAndGet)
                        .asStructType()
                        .fields());
                more.orderedParts().forEach(part -> added.add(part.path));
                addWarnings(more);
            }
            Types.NestedField last = fields.isEmpty() ? field.definition : fields.get(fields.size() - 1);
            return switch (field.typeId) {
                case LIST ->
                    last.isOptional()
                            ? Types.ListType.ofOptional(last.fieldId(), last.type())
                            : Types.ListType.ofRequired(last.fieldId(), last.type());
                case MAP -> {
                    Types.NestedField key = fields.get(0);
                    yield last.isOptional()
                            ? Types.MapType.ofOptional(key.fieldId(), last.fieldId(), key.type(), last.type())
                            : Types.MapType.ofRequired(key.fieldId(), last.fieldId(), key.type(), last.type());
                }
                default -> Types.StructType.of(fields);
            };
        }

        private void addWarnings(InferredField field) {
            String warning = warnings.size() < Warnings.MAX
                    ? field.sample.warning(field.path, field.takesAnything(), errors)
                    : null;
            if (warning != null) {
                warnings.add(warning);
            }
            field.orderedParts().forEach(this::addWarnings);
        }
    }
}
