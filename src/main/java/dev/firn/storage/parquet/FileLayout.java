package dev.firn.storage.parquet;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.model.table.NestedTypes;
import dev.firn.model.vector.ColumnVector;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.MetricsModes;
import org.apache.iceberg.MetricsUtil;
import org.apache.iceberg.Schema;
import org.apache.iceberg.parquet.ParquetSchemaUtil;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.apache.parquet.column.ColumnDescriptor;
import org.apache.parquet.schema.MessageType;
import org.jspecify.annotations.Nullable;

/** How a schema is laid out in Parquet. Working that out costs more than a small file does, so layouts are cached. */
record FileLayout(MessageType message, List<Leaf> leaves) {
    private static final int CACHED_LEAVES = 30_000;
    private static final Cache<CacheKey, FileLayout> CACHE = Caffeine.newBuilder()
            .maximumWeight(CACHED_LEAVES)
            .<CacheKey, FileLayout>weigher((key, layout) -> layout.leaves().size())
            .executor(Runnable::run)
            .build();

    private record CacheKey(Types.StructType type, Map<String, String> metricsProperties) {}

    static FileLayout of(Schema schema, Map<String, String> metricsProperties) {
        return CACHE.get(new CacheKey(schema.asStruct(), metricsProperties), key -> convert(schema, metricsProperties));
    }

    private static FileLayout convert(Schema schema, Map<String, String> metricsProperties) {
        Type stored = storable(schema.asStruct());
        if (stored == null) {
            throw new IllegalArgumentException(
                    "Cannot write Parquet for %s: add a column that can hold values".formatted(schema.asStruct()));
        }
        MessageType message =
                ParquetSchemaUtil.convert(new Schema(stored.asStructType().fields()), "table");
        Walk walk = new Walk(
                schema, MetricsConfig.from(metricsProperties, schema, null), message.getColumns(), new ArrayList<>());
        walk.visit(schema.asStruct(), stored.asStructType(), List.of(), 0, 0);
        return new FileLayout(message, List.copyOf(walk.leaves()));
    }

    /** The type without what Parquet cannot express and readers fill with null: unknown types and empty structs. */
    private static @Nullable Type storable(Type type) {
        if (!type.isNestedType()) {
            return type.typeId() == Type.TypeID.UNKNOWN ? null : type;
        }
        List<Types.NestedField> kept = new ArrayList<>();
        for (Types.NestedField field : type.asNestedType().fields()) {
            Type stored = storable(field.type());
            if (stored != null) {
                kept.add(
                        field.isOptional()
                                ? Types.NestedField.optional(field.fieldId(), field.name(), stored)
                                : Types.NestedField.required(field.fieldId(), field.name(), stored));
            } else if (!type.isStructType()) {
                return null;
            }
        }
        return kept.isEmpty() ? null : NestedTypes.withFields(type, kept);
    }

    /** Meets the stored fields in the order of Parquet's columns. */
    private record Walk(Schema schema, MetricsConfig metrics, List<ColumnDescriptor> columns, List<Leaf> leaves) {
        void visit(
                Type.NestedType type, Type.NestedType stored, List<Leaf.Step> above, int definition, int repetition) {
            List<Types.NestedField> fields = type.fields();
            for (int position = 0; position < fields.size(); position++) {
                Types.NestedField field = fields.get(position);
                Types.NestedField kept = stored.field(field.fieldId());
                if (kept == null) {
                    continue;
                }
                List<Leaf.Step> path = new ArrayList<>(above);
                path.add(new Leaf.Step(position, field.isOptional(), definition, repetition));
                if (field.type().isNestedType()) {
                    int repeats = field.type().isStructType() ? 0 : 1;
                    int present = definition + (field.isOptional() ? 1 : 0);
                    visit(
                            field.type().asNestedType(),
                            kept.type().asNestedType(),
                            path,
                            present + repeats,
                            repetition + repeats);
                } else if (field.type().isVariantType()) {
                    for (int part = 0;
                            part < ColumnVector.VARIANT_PARTS.fields().size();
                            part++) {
                        List<Leaf.Step> toPart = new ArrayList<>(path);
                        toPart.add(new Leaf.Step(part, false, definition + (field.isOptional() ? 1 : 0), repetition));
                        add(field, toPart, MetricsModes.None.get());
                    }
                } else {
                    add(field, path, MetricsUtil.metricsMode(schema, metrics, field.fieldId()));
                }
            }
        }

        private void add(Types.NestedField field, List<Leaf.Step> path, MetricsModes.MetricsMode mode) {
            leaves.add(new Leaf(
                    columns.get(leaves.size()),
                    field.fieldId(),
                    schema.findColumnName(field.fieldId()),
                    field.type(),
                    path,
                    mode));
        }
    }
}
