package dev.firn.record.format.parquet;

import static dev.firn.record.format.parquet.EncodedType.object;
import static dev.firn.record.format.parquet.EncodedType.writeLong;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.RepeatedVector;
import dev.firn.model.vector.StructVector;
import dev.firn.record.format.EncodingBuffer;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.avro.CompiledAvroSchema;
import dev.firn.runtime.text.Excerpts;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.Schema;
import org.apache.iceberg.parquet.ParquetSchemaUtil;
import org.apache.iceberg.types.Types;
import org.apache.parquet.schema.GroupType;
import org.apache.parquet.schema.LogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.ListLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.MapKeyValueTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.MapLogicalTypeAnnotation;
import org.apache.parquet.schema.LogicalTypeAnnotation.VariantLogicalTypeAnnotation;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.Type;
import org.apache.parquet.schema.Type.Repetition;
import tools.jackson.databind.json.JsonMapper;

/** Encodes the rows of one Parquet schema as Avro records. Lists and maps are found by the format's rules for old writers too. */
final class RowEncoder {
    private static final int MAX_FIELDS = 10_000;

    private final int maxDepth;
    private final EncodedType root;
    private int lastId;

    /** Throws {@link MalformedInputException} if no table can hold the schema. */
    RowEncoder(MessageType schema, int maxDepth) {
        this.maxDepth = maxDepth;
        this.root = struct(schema, 1);
    }

    /** The file's fields with their physical types, under names that mean nothing. */
    Schema storedSchema() {
        return new Schema(root.stored().asStructType().fields());
    }

    String avroSchema() {
        return JsonMapper.shared().writeValueAsString(root.avro());
    }

    void write(ColumnBatch batch, int row, EncodingBuffer out) {
        root.encoder().write(batch.root(), row, out);
    }

    /** A repeated field outside a list is a list itself. */
    private EncodedType field(Type type, int depth) {
        return type.isRepetition(Repetition.REPEATED) ? list(value(type, inside(type, depth))) : value(type, depth);
    }

    private EncodedType value(Type type, int depth) {
        if (type.isPrimitive()) {
            return PrimitiveEncoders.of(type.asPrimitiveType(), "f" + nextId());
        }
        GroupType group = type.asGroupType();
        LogicalTypeAnnotation logical = group.getLogicalTypeAnnotation();
        if (logical instanceof VariantLogicalTypeAnnotation) {
            throw cannotHold(type, "it is a variant, so write it as JSON text");
        }
        int inner = inside(type, depth);
        boolean isMap = logical instanceof MapLogicalTypeAnnotation || logical instanceof MapKeyValueTypeAnnotation;
        if (!isMap && !(logical instanceof ListLogicalTypeAnnotation)) {
            return struct(group, inner);
        }
        if (group.getFieldCount() != 1 || !group.getType(0).isRepetition(Repetition.REPEATED)) {
            throw cannotHold(type, "a list or map must have one field, which is repeated, so write the file again");
        }
        Type repeated = group.getType(0);
        if (isMap && !repeated.isPrimitive() && repeated.asGroupType().getFieldCount() == 2) {
            return map(repeated.asGroupType(), inner);
        }
        requireFields(repeated);
        Type element = ParquetSchemaUtil.determineListElementType(group);
        return list(value(element.isRepetition(Repetition.REPEATED) ? repeated : element, inner));
    }

    private EncodedType struct(GroupType group, int depth) {
        requireFields(group);
        EncodedType[] fields = new EncodedType[group.getFieldCount()];
        List<Types.NestedField> stored = new ArrayList<>();
        List<Object> avro = new ArrayList<>();
        for (int i = 0; i < fields.length; i++) {
            Type field = group.getType(i);
            if (group.getFieldIndex(field.getName()) != i) {
                throw cannotHold(field, "another has the same name, so rename one");
            }
            fields[i] = field(field, depth);
            stored.add(Types.NestedField.optional(nextId(), "f" + i, fields[i].stored()));
            avro.add(object("name", field.getName(), "type", fields[i].nullableAvro()));
        }
        return new EncodedType(Types.StructType.of(stored), record(avro), (column, index, out) -> {
            for (int i = 0; i < fields.length; i++) {
                fields[i].writeSlot(((StructVector) column).filled(i), index, out);
            }
        });
    }

    private EncodedType list(EncodedType element) {
        return new EncodedType(
                Types.ListType.ofOptional(nextId(), element.stored()),
                object("type", "array", "items", element.nullableAvro()),
                items((column, slot, out) -> element.writeSlot(((RepeatedVector) column).part(0), slot, out)));
    }

    /** Avro's keys are text. A map whose keys are neither that nor integers becomes a list of keys with their values. */
    private EncodedType map(GroupType entries, int depth) {
        EncodedType key = field(entries.getType(0), depth);
        EncodedType value = field(entries.getType(1), depth);
        Types.MapType stored = Types.MapType.ofOptional(nextId(), nextId(), key.stored(), value.stored());
        boolean text = key.avro().equals("string");
        boolean integer = key.avro().equals("int") || key.avro().equals("long");
        Object avro = text || integer
                ? object("type", "map", CompiledAvroSchema.KEY_TYPE, key.avro(), "values", value.nullableAvro())
                : object(
                        "type",
                        "array",
                        "items",
                        record(List.of(
                                object("name", "key", "type", key.avro()),
                                object("name", "value", "type", value.nullableAvro()))));
        EncodedType.Encoder keys =
                integer ? PrimitiveEncoders.integerAsText(entries.getType(0).asPrimitiveType()) : key.encoder();
        return new EncodedType(stored, avro, items((column, slot, out) -> {
            // No key is null, so its slot is its index.
            keys.write(((RepeatedVector) column).part(0), slot, out);
            value.writeSlot(((RepeatedVector) column).part(1), slot, out);
        }));
    }

    /** A list or map as one block. The item's encoder gets the list's vector and the item's slot. */
    private static EncodedType.Encoder items(EncodedType.Encoder item) {
        return (column, index, out) -> {
            int start = ((RepeatedVector) column).start(index);
            int end = ((RepeatedVector) column).end(index);
            if (end > start) {
                writeLong(end - start, out);
            }
            for (int slot = start; slot < end; slot++) {
                item.write(column, slot, out);
            }
            writeLong(0, out);
        };
    }

    private Object record(List<Object> fields) {
        return object("type", "record", "name", "r" + nextId(), "fields", fields);
    }

    private int inside(Type type, int depth) {
        if (depth >= maxDepth) {
            throw cannotHold(
                    type, "it nests deeper than the " + maxDepth + " levels of firn.limits.depth, so flatten it");
        }
        return depth + 1;
    }

    /**
     * The next number for a field id or an Avro name. A field uses about two, so this also bounds the number of
     * columns.
     */
    private int nextId() {
        if (lastId > 2 * MAX_FIELDS) {
            throw new MalformedInputException(
                    "Cannot store a Parquet file of more than about " + MAX_FIELDS + " columns: send fewer");
        }
        return ++lastId;
    }

    private static void requireFields(Type type) {
        if (!type.isPrimitive() && type.asGroupType().getFieldCount() == 0) {
            throw cannotHold(type, "it has no fields, so give it some or leave it out");
        }
    }

    private static MalformedInputException cannotHold(Type type, String why) {
        return new MalformedInputException("Cannot store Parquet field " + Excerpts.of(type.getName()) + ": " + why);
    }
}
