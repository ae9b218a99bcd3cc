package dev.firn.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.batch.BadRecord;
import dev.firn.batch.Format;
import dev.firn.batch.Limits;
import dev.firn.batch.MemoryBudget;
import dev.firn.batch.Message;
import dev.firn.decode.Decoded;
import dev.firn.decode.Decoder;
import dev.firn.parquet.DataFileWriter;
import dev.firn.schema.ColumnDeclaration;
import dev.firn.schema.Declaration;
import dev.firn.schema.NewTable;
import dev.firn.schema.Target;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.LocationProviders;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.inmemory.InMemoryFileIO;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.util.ByteBuffers;
import org.springframework.util.unit.DataSize;

/** A table in memory that messages are decoded for. Its rows go through Parquet and Iceberg's own reader. */
public final class DecodingTable {
    public static final Limits LIMITS =
            new Limits(DataSize.ofMegabytes(32), DataSize.ofMegabytes(256), 64, 2000, 1000, null);

    private static final String LOCATION = "memory://table";
    private static final Decoder DECODER = new Decoder(LIMITS);

    private final List<Decoded> results = new ArrayList<>();
    private TableMetadata metadata;

    public DecodingTable(Schema schema, PartitionSpec spec, Map<String, String> properties) {
        this.metadata = TableMetadata.newTableMetadata(schema, spec, LOCATION, properties);
    }

    /** A table of columns such as {@code "id long"}. A type that ends in {@code !} is required. */
    public static DecodingTable of(String... columns) {
        return of(Map.of(), List.of(), columns);
    }

    public static DecodingTable of(Map<String, String> properties, List<String> partitionBy, String... columns) {
        NewTable table = new Declaration(columns(columns), partitionBy, properties).newTable(LIMITS);
        return new DecodingTable(table.schema(), table.spec(), table.properties());
    }

    public static List<ColumnDeclaration> columns(String... columns) {
        return Arrays.stream(columns)
                .map(column -> column.split(" ", 2))
                .map(parts -> new ColumnDeclaration(
                        parts[0], parts[1].replace("!", ""), parts[1].endsWith("!") ? true : null, null, null))
                .toList();
    }

    public static Message message(Format format, String text) {
        return Message.of(format, text.getBytes(UTF_8));
    }

    public Target target() {
        return Target.of("shop.orders", metadata);
    }

    /** Sends lines of JSON, in which single quotes stand for double ones. */
    public Decoded lines(String... lines) {
        return send(Format.NDJSON, String.join("\n", lines).replace('\'', '"'));
    }

    public Decoded send(Format format, String body) {
        return send(message(format, body));
    }

    /** Decodes and keeps the rows and new columns. */
    public Decoded send(Message... messages) {
        Decoded decoded = decode(messages);
        if (decoded.batch().schema() != metadata.schema()) {
            metadata = metadata.updateSchema(decoded.batch().schema());
        }
        results.add(decoded);
        return decoded;
    }

    /** Decodes and keeps nothing. */
    public Decoded decode(Message... messages) {
        return DECODER.decode(target(), List.of(messages), new MemoryBudget(1L << 30).reserve());
    }

    public List<Record> records() {
        InMemoryFileIO io = new InMemoryFileIO();
        List<DataFile> files = new DataFileWriter(
                        metadata.spec(), Map.of(), LocationProviders.locationsFor(LOCATION, Map.of()), io)
                .write(results.stream().map(Decoded::batch).toList());
        return StoredRows.of(io, metadata.schema(), files);
    }

    /** Rows such as {@code {id=1, tags=[a, null]}}, without null fields and with bytes in hexadecimal. */
    public List<String> rows() {
        return records().stream().map(DecodingTable::text).toList();
    }

    /** The columns as they would be declared. */
    public String types() {
        return fields(metadata.schema().asStruct());
    }

    /** The reasons of all bad records so far. */
    public List<String> reasons() {
        return results.stream()
                .flatMap(result -> result.badRecords().stream())
                .map(BadRecord::reason)
                .toList();
    }

    /** Checks that the body as a whole is refused, and gives the reason. */
    public String malformed(Message message) {
        Decoded decoded = decode(message);
        assertThat(decoded.malformed()).hasSize(1);
        assertThat(decoded.batch().rows()).isZero();
        assertThat(decoded.badRecords()).isEmpty();
        assertThat(decoded.batch().schema()).isSameAs(metadata.schema());
        return decoded.malformed().get(0).reason();
    }

    public static String fields(Type struct) {
        return struct.asNestedType().fields().stream()
                .map(field -> (struct.isStructType() ? field.name() + ": " : "") + name(field.type()))
                .collect(Collectors.joining(", "));
    }

    private static String name(Type type) {
        String kind = type.isStructType() ? "struct" : type.isListType() ? "list" : "map";
        return type.isNestedType() ? kind + "<" + fields(type) + ">" : type.toString();
    }

    private static String text(Object value) {
        if (value instanceof Record record) {
            return record.struct().fields().stream()
                    .filter(field -> record.getField(field.name()) != null)
                    .map(field -> field.name() + "=" + text(record.getField(field.name())))
                    .collect(Collectors.joining(", ", "{", "}"));
        }
        if (value instanceof List<?> list) {
            return list.stream().map(DecodingTable::text).toList().toString();
        }
        if (value instanceof Map<?, ?> map) {
            return map.entrySet().stream()
                    .map(entry -> text(entry.getKey()) + ":" + text(entry.getValue()))
                    .collect(Collectors.joining(", ", "{", "}"));
        }
        if (value instanceof ByteBuffer buffer) {
            return text(ByteBuffers.toByteArray(buffer));
        }
        return value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : String.valueOf(value);
    }
}
