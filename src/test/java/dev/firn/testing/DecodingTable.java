package dev.firn.testing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.schema.ColumnDefinition;
import dev.firn.model.schema.NewTable;
import dev.firn.model.schema.TableDefinition;
import dev.firn.model.table.InferredColumns;
import dev.firn.record.column.TargetTable;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.decode.DecodeResult;
import dev.firn.record.decode.RecordPlace;
import dev.firn.record.format.BadRecord;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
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
    private static final BatchDecoder DECODER = new BatchDecoder(LIMITS, Replica.TRANSFORMS);

    private final List<DecodeResult> results = new ArrayList<>();
    private TableMetadata metadata;

    public DecodingTable(Schema schema, PartitionSpec spec, Map<String, String> properties) {
        this.metadata = TableMetadata.newTableMetadata(schema, spec, LOCATION, properties);
    }

    /** A table of columns such as {@code "id long"}. A type that ends in {@code !} is required. */
    public static DecodingTable of(String... columns) {
        return of(Map.of(), List.of(), columns);
    }

    public static DecodingTable of(Map<String, String> properties, List<String> partitionBy, String... columns) {
        NewTable table = new TableDefinition(columns(columns), partitionBy, null, null, properties).newTable(LIMITS);
        return new DecodingTable(table.schema(), table.spec(), table.properties());
    }

    /** An upsert table with this key. */
    public static DecodingTable keyed(List<String> key, Map<String, String> properties, String... columns) {
        NewTable table = new TableDefinition(columns(columns), null, null, key, properties).newTable(LIMITS);
        return new DecodingTable(table.schema(), table.spec(), table.properties());
    }

    public static List<ColumnDefinition> columns(String... columns) {
        return Arrays.stream(columns)
                .map(column -> column.split(" ", 2))
                .map(parts -> new ColumnDefinition(
                        parts[0],
                        parts[1].replace("!", ""),
                        parts[1].endsWith("!") ? true : null,
                        null,
                        null,
                        null,
                        null))
                .toList();
    }

    public static Payload message(InputFormat format, String text) {
        return Payload.of(format, text.getBytes(UTF_8));
    }

    public TargetTable target() {
        return TargetTable.of("shop.orders", metadata);
    }

    /** Sends lines of JSON, in which single quotes stand for double ones. */
    public DecodeResult lines(String... lines) {
        return send(InputFormat.NDJSON, String.join("\n", lines).replace('\'', '"'));
    }

    public DecodeResult send(InputFormat format, String body) {
        return send(message(format, body));
    }

    /** Decodes and keeps the rows and new columns. */
    public DecodeResult send(Payload... messages) {
        return keep(decode(messages));
    }

    /** Decodes changes, keeps the new columns, and gives the rows as {@link ChangeMessages#rowsOf} does, less those without a key. */
    public List<String> change(ChangeMessages messages) {
        return ChangeMessages.rowsOf(send(messages, Map.of())).stream()
                .filter(row -> !row.equals("REJECTED {}"))
                .toList();
    }

    public DecodeResult send(ChangeMessages messages, Map<RecordPlace, String> refused) {
        return keep(DECODER.decode(target(), messages.batch(), new BitSet(), refused, MemoryBudget.unlimited()));
    }

    private DecodeResult keep(DecodeResult decoded) {
        if (decoded.batch().schema() != metadata.schema()) {
            InferredColumns inferred = InferredColumns.of(metadata.properties())
                    .withAdded(metadata.lastColumnId(), decoded.batch().schema());
            metadata = metadata.updateSchema(decoded.batch().schema())
                    .replaceProperties(inferred.addTo(metadata.properties()));
        }
        results.add(decoded);
        return decoded;
    }

    /** Decodes and keeps nothing. */
    public DecodeResult decode(Payload... messages) {
        return Payloads.embedding(messages).decode(DECODER, target(), new MemoryBudget(1L << 30).reserve());
    }

    public List<Record> records() {
        InMemoryFileIO io = new InMemoryFileIO();
        List<DataFile> files = new PartitionedBatchWriter(
                        metadata.spec(), Map.of(), LocationProviders.locationsFor(LOCATION, Map.of()), io)
                .write(results.stream().map(DecodeResult::batch).toList());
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

    /** The warnings of all batches so far. */
    public List<String> warnings() {
        return results.stream()
                .flatMap(result -> Stream.concat(result.evolved().warnings().stream(), result.warnings().stream()))
                .toList();
    }

    /** Checks that the body as a whole is refused, and gives the reason. */
    public String malformed(Payload message) {
        DecodeResult decoded = decode(message);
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
