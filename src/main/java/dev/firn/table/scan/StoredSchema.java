package dev.firn.table.scan;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.avro.AvroRuntimeException;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.iceberg.Schema;
import org.apache.iceberg.avro.AvroSchemaUtil;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.SeekableInputStream;
import org.apache.iceberg.parquet.ParquetSchemaUtil;
import org.apache.iceberg.types.Type;
import org.apache.parquet.schema.GroupType;
import org.apache.parquet.schema.MessageType;

/**
 * The fields that a data file was written with.
 *
 * @param types gives a field's type by its id, as far as the file's format can tell it
 */
record StoredSchema(List<Field> columns, IntFunction<Type> types) {
    static final StoredSchema UNKNOWN = of(new Schema());

    /** A field of a struct, list or map. Iceberg's writers spell its name as Avro allows. */
    record Field(int id, String name, List<Field> parts) {
        boolean hasName(String column) {
            return name.equals(column) || name.equals(spelled(column));
        }

        Stream<Integer> ids() {
            return Stream.concat(Stream.of(id), parts.stream().flatMap(Field::ids));
        }
    }

    static StoredSchema of(MessageType parquet) {
        return new StoredSchema(
                fields(parquet),
                id -> ParquetSchemaUtil.convertAndPrune(parquet).findType(id));
    }

    static StoredSchema ofAvro(InputFile file) {
        try (SeekableInputStream in = file.newStream();
                DataFileStream<Object> header = new DataFileStream<>(in, new GenericDatumReader<>())) {
            boolean hasIds = header.getSchema().getFields().stream()
                    .allMatch(field -> field.getObjectProp(AvroSchemaUtil.FIELD_ID_PROP) != null);
            return hasIds ? of(AvroSchemaUtil.toIceberg(header.getSchema())) : UNKNOWN;
        } catch (IOException | AvroRuntimeException e) {
            throw new UnreadableFileException(file.location(), "its header is not Avro's", e);
        }
    }

    /** How a file spells a column's name. */
    static String spelled(String name) {
        return name.isEmpty() ? name : AvroSchemaUtil.makeCompatibleName(name);
    }

    Set<Integer> ids() {
        return columns.stream().flatMap(Field::ids).collect(Collectors.toSet());
    }

    private static StoredSchema of(Schema schema) {
        return new StoredSchema(fields(schema.asStruct()), schema::findType);
    }

    private static List<Field> fields(Type type) {
        return type.isNestedType()
                ? type.asNestedType().fields().stream()
                        .map(field -> new Field(field.fieldId(), field.name(), fields(field.type())))
                        .toList()
                : List.of();
    }

    private static List<Field> fields(GroupType group) {
        List<Field> fields = new ArrayList<>();
        for (org.apache.parquet.schema.Type child : group.getFields()) {
            List<Field> parts = child.isPrimitive() ? List.of() : fields(child.asGroupType());
            if (child.getId() == null) {
                // The repeated group within a list or map.
                fields.addAll(parts);
            } else {
                fields.add(new Field(child.getId().intValue(), child.getName(), parts));
            }
        }
        return fields;
    }
}
