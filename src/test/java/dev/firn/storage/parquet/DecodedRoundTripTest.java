package dev.firn.storage.parquet;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import de.siegmar.fastcsv.writer.CsvWriter;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.testing.DecodingTable;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Base64;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.avro.Avro;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.avro.DataWriter;
import org.apache.iceberg.inmemory.InMemoryOutputFile;
import org.apache.iceberg.io.FileAppender;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.ByteBuffers;

/** For random schemas and records in each format, Iceberg's own reader returns what was sent. */
class DecodedRoundTripTest {
    private static final ObjectMapper JSON = new ObjectMapper();

    @Property(tries = 60, seed = "20240601", shrinking = ShrinkingMode.OFF)
    void json(@ForAll long seed, @ForAll boolean lines) throws IOException {
        RandomTable random = new RandomTable(seed);
        Schema schema = random.schema();
        List<Record> rows = rows(random, schema);
        List<String> records = new ArrayList<>();
        for (Record row : rows) {
            Object tree = tree(row, random);
            records.add((lines ? JSON.writer() : JSON.writerWithDefaultPrettyPrinter()).writeValueAsString(tree));
        }
        Payload body = lines
                ? DecodingTable.message(InputFormat.NDJSON, String.join("\n", records))
                : DecodingTable.message(InputFormat.JSON, records.toString());
        assertRoundTrip(schema, body, rows);
    }

    @Property(tries = 40, seed = "20240602", shrinking = ShrinkingMode.OFF)
    void avro(@ForAll long seed) throws IOException {
        RandomTable random = new RandomTable(seed);
        Schema schema = random.schema();
        List<Record> rows = rows(random, schema);
        InMemoryOutputFile file = new InMemoryOutputFile();
        try (FileAppender<Record> writer = Avro.write(file)
                .schema(schema)
                .createWriterFunc(DataWriter::create)
                .build()) {
            writer.addAll(rows);
        }
        assertRoundTrip(schema, Payload.of(InputFormat.AVRO, file.toByteArray()), rows);
    }

    @Property(tries = 40, seed = "20240603", shrinking = ShrinkingMode.OFF)
    void csv(@ForAll long seed) throws IOException {
        RandomTable random = new RandomTable(seed);
        Schema schema = new Schema(IntStream.range(1, 9)
                .mapToObj(id -> Types.NestedField.optional(
                        id,
                        "f" + id,
                        RandomTable.PRIMITIVES.get(random.random().nextInt(RandomTable.PRIMITIVES.size()))))
                .toList());
        char delimiter = ",;\t".charAt(random.random().nextInt(3));
        List<Record> rows = new ArrayList<>();
        ByteArrayOutputStream body = new ByteArrayOutputStream();
        try (CsvWriter writer = CsvWriter.builder().fieldSeparator(delimiter).build(body)) {
            writer.writeRecord(
                    schema.columns().stream().map(Types.NestedField::name).toList());
            for (Record row : rows(random, schema)) {
                List<String> cells = new ArrayList<>();
                for (int i = 0; i < row.size(); i++) {
                    cells.add(Objects.toString(tree(row.get(i), random), ""));
                    row.set(i, cells.get(i).isEmpty() ? null : row.get(i));
                }
                writer.writeRecord(cells);
                if (!cells.stream().allMatch(String::isEmpty)) {
                    rows.add(row);
                }
            }
        }
        assertRoundTrip(
                schema, Payload.of(delimiter == '\t' ? InputFormat.TSV : InputFormat.CSV, body.toByteArray()), rows);
    }

    private static void assertRoundTrip(Schema schema, Payload body, List<Record> sent) {
        DecodingTable table = new DecodingTable(schema, PartitionSpec.unpartitioned(), Map.of("format-version", "3"));
        assertThat(table.send(body).malformed()).isEmpty();
        assertThat(table.reasons()).isEmpty();
        assertThat(RandomTable.comparable(table.records())).isEqualTo(RandomTable.comparable(sent));
    }

    private static List<Record> rows(RandomTable random, Schema schema) {
        return random.rows(schema, 40).stream()
                .filter(DecodedRoundTripTest::hasDistinctKeys)
                .toList();
    }

    /** A Java map tells equal byte arrays apart, and a table's map does not. */
    private static boolean hasDistinctKeys(Object value) {
        if (value instanceof Record record) {
            return IntStream.range(0, record.size()).allMatch(i -> hasDistinctKeys(record.get(i)));
        }
        if (value instanceof Map<?, ?> map) {
            return map.keySet().stream().map(RandomTable::comparable).distinct().count() == map.size()
                    && hasDistinctKeys(map.keySet())
                    && hasDistinctKeys(map.values());
        }
        return !(value instanceof Collection<?> list) || list.stream().allMatch(DecodedRoundTripTest::hasDistinctKeys);
    }

    /** The value as Jackson is to write it, with fields in any order and nulls sent or left out. */
    private static Object tree(Object value, RandomTable random) {
        if (value instanceof Record record) {
            List<Types.NestedField> fields = new ArrayList<>(record.struct().fields());
            Collections.shuffle(fields, random.random());
            Map<String, Object> object = new LinkedHashMap<>();
            fields.forEach(field -> object.put(field.name(), tree(record.getField(field.name()), random)));
            object.values().removeIf(part -> part == null && random.random().nextBoolean());
            return object;
        }
        if (value instanceof Map<?, ?> map) {
            return mapTree(map, random);
        }
        if (value instanceof List<?> list) {
            return list.stream().map(element -> tree(element, random)).toList();
        }
        if (value instanceof ByteBuffer buffer) {
            return tree(ByteBuffers.toByteArray(buffer), random);
        }
        if (value instanceof byte[] bytes) {
            return Base64.getEncoder().encodeToString(bytes);
        }
        return value == null || value instanceof Number || value instanceof Boolean ? value : value.toString();
    }

    private static Object mapTree(Map<?, ?> map, RandomTable random) {
        Map<String, Object> object = new LinkedHashMap<>();
        List<Object> pairs = new ArrayList<>();
        map.forEach((key, value) -> {
            Map<String, Object> pair = new HashMap<>();
            pair.put("key", tree(key, random));
            pair.put("value", tree(value, random));
            pairs.add(pair);
            if (!(key instanceof Record || key instanceof Collection || key instanceof Map)) {
                object.put(pair.get("key").toString(), pair.get("value"));
            }
        });
        return object.size() == pairs.size() ? object : pairs;
    }
}
