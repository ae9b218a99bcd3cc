package dev.firn.record.format.parquet;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.vector.ColumnVector;
import dev.firn.record.format.EncodingBuffer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/**
 * How the values of one Parquet type become Avro.
 *
 * @param stored the type of the vector that they are read into
 * @param avro their Avro schema, as the maps, lists and text of its JSON
 */
record EncodedType(Type stored, Object avro, Encoder encoder) {
    /** The schema of a type that has no value but null. */
    static final String NULL = "null";

    /** Writes the value that has this index in its vector. */
    interface Encoder {
        void write(ColumnVector column, int index, EncodingBuffer out);
    }

    /** The schema of what {@link #writeSlot} writes. */
    List<Object> nullableAvro() {
        return avro.equals(NULL) ? List.of(NULL) : List.of(NULL, avro);
    }

    /** Writes the value or the null in a slot. */
    void writeSlot(@Nullable ColumnVector column, int slot, EncodingBuffer out) {
        int index = column == null || avro.equals(NULL) ? -1 : column.indexOf(slot);
        writeLong(index < 0 ? 0 : 1, out);
        if (column != null && index >= 0) {
            encoder.write(column, index, out);
        }
    }

    static void writeLong(long value, EncodingBuffer out) {
        out.putVarint((value << 1) ^ (value >> (Long.SIZE - 1)));
    }

    static void writeText(String text, EncodingBuffer out) {
        byte[] bytes = text.getBytes(UTF_8);
        writeLong(bytes.length, out);
        out.put(bytes, 0, bytes.length);
    }

    /** A JSON object of names and values in turn. It keeps their order, so that equal schemas have equal text. */
    static Map<Object, Object> object(Object... namesAndValues) {
        Map<Object, Object> object = new LinkedHashMap<>();
        for (int i = 0; i < namesAndValues.length; i += 2) {
            object.put(namesAndValues[i], namesAndValues[i + 1]);
        }
        return object;
    }
}
