package dev.firn.record.decode;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.vector.LongVector;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.testing.DecodingTable;
import dev.firn.testing.Payloads;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.parquet.example.data.Group;
import org.apache.parquet.example.data.simple.NanoTime;
import org.apache.parquet.format.FileMetaData;
import org.apache.parquet.format.Util;
import org.apache.parquet.hadoop.metadata.CompressionCodecName;
import org.apache.parquet.io.api.Binary;
import org.junit.jupiter.api.Test;
import org.springframework.util.unit.DataSize;

class ParquetTest {
    private static final String PRIMITIVES = """
            required int32 id; optional boolean yes; optional int64 big; optional float f; optional double d;
            optional binary text (STRING); optional binary kind (ENUM); optional binary raw;
            optional fixed_len_byte_array(2) two; optional fixed_len_byte_array(16) u (UUID);
            optional fixed_len_byte_array(2) half (FLOAT16);
            optional int32 u8 (UINT_8); optional int32 u32 (UINT_32); optional int64 u64 (UINT_64);
            optional int32 cents (DECIMAL(9,2)); optional fixed_len_byte_array(9) wide (DECIMAL(20,1));
            optional binary huge (DECIMAL(50,1)); optional int32 day (DATE);
            optional int32 t3 (TIME(MILLIS,false)); optional int64 t9 (TIME(NANOS,false));
            optional int64 at3 (TIMESTAMP_MILLIS); optional int64 at6 (TIMESTAMP(MICROS,false));
            optional int64 at9 (TIMESTAMP(NANOS,true)); optional int96 spark;""";
    private static final Consumer<Group> FILLED = row -> row.append("id", 1)
            .append("yes", true)
            .append("big", Long.MIN_VALUE)
            .append("f", -1.5f)
            .append("d", 0.1)
            .append("text", "é")
            .append("kind", "A")
            .append("raw", hex("ff00"))
            .append("two", hex("0102"))
            .append("u", hex("6f1e0a529c3b4d7e8a100000000000ff"))
            .append("half", hex("00be"))
            .append("u8", 255)
            .append("u32", -1)
            .append("u64", -1L)
            .append("cents", -150)
            .append("wide", hex("ffffffffffffffff85"))
            .append("huge", hex("7b"))
            .append("day", 19_816)
            .append("t3", 1500)
            .append("t9", 1_000_001_000L)
            .append("at3", 1500L)
            .append("at6", -1L)
            .append("at9", 1_000_001_000L)
            .append("spark", new NanoTime(5_373_484, 1000));
    private static final String NESTED = """
            required int32 id;
            optional group tags (LIST) { repeated group list { optional binary element (STRING); } }
            optional group avro (LIST) { repeated group array (LIST) { repeated int32 array; } }
            optional group thrift (LIST) { repeated group thrift_tuple { required int32 x; } }
            repeated group bare { repeated int32 n; }
            optional group geo { optional double lat; }
            optional group names (MAP) { repeated group key_value { required binary key (STRING); optional int32 value; } }
            optional group hive (MAP_KEY_VALUE) { repeated group map { required int64 key; optional int32 value; } }
            optional group days (MAP) { repeated group key_value { required int32 key (DATE); required int32 value; } }""";
    private static final Consumer<Group> NESTED_ROW = row -> {
        row.append("id", 1);
        Group tags = row.addGroup("tags");
        tags.addGroup("list").append("element", "a");
        tags.addGroup("list");
        row.addGroup("avro").addGroup("array").append("array", 1).append("array", 2);
        row.addGroup("thrift").addGroup("thrift_tuple").append("x", 3);
        row.addGroup("bare").append("n", 4).append("n", 5);
        row.addGroup("geo");
        row.addGroup("names").addGroup("key_value").append("key", "k");
        row.addGroup("hive").addGroup("map").append("key", -7L).append("value", 8);
        row.addGroup("days").addGroup("key_value").append("key", 1).append("value", 9);
    };

    private final DecodingTable table = DecodingTable.of();

    @Test
    void columnsTakeTheFilesTypes() {
        table.send(ParquetFiles.of(PRIMITIVES, FILLED, row -> row.append("id", 2)));

        assertThat(table.types())
                .isEqualTo("id: int, yes: boolean, big: long, f: float, d: double, text: string, kind: string,"
                        + " raw: binary, two: fixed[2], u: uuid, half: float, u8: int, u32: long, u64: decimal(20, 0),"
                        + " cents: decimal(9, 2), wide: decimal(20, 1), huge: string, day: date, t3: string, t9: string,"
                        + " at3: timestamptz, at6: timestamp, at9: timestamptz, spark: timestamptz");
        assertThat(table.rows())
                .containsExactly(
                        "{id=1, yes=true, big=-9223372036854775808, f=-1.5, d=0.1, text=é, kind=A, raw=ff00, two=0102,"
                                + " u=6f1e0a52-9c3b-4d7e-8a10-0000000000ff, half=-1.5, u8=255, u32=4294967295, u64=18446744073709551615,"
                                + " cents=-1.50, wide=-12.3, huge=12.3, day=2024-04-03, t3=00:00:01.500000, t9=00:00:01.000001,"
                                + " at3=1970-01-01T00:00:01.500Z, at6=1969-12-31T23:59:59.999999, at9=1970-01-01T00:00:01.000001Z,"
                                + " spark=9999-12-31T00:00:00.000001Z}",
                        "{id=2}");
    }

    @Test
    void listsAndMapsOfOldAndNewWritersAreRead() {
        table.send(
                ParquetFiles.of(NESTED, NESTED_ROW, row -> row.append("id", 2).addGroup("tags")));

        assertThat(table.types())
                .isEqualTo("id: int, tags: list<string>, avro: list<list<int>>, thrift: list<struct<x: int>>,"
                        + " bare: list<struct<n: list<int>>>, geo: struct<lat: double>, names: map<string, int>, hive: map<long, int>,"
                        + " days: list<struct<key: date, value: int>>");
        assertThat(table.rows())
                .containsExactly(
                        "{id=1, tags=[a, null], avro=[[1, 2]], thrift=[{x=3}], bare=[{n=[4, 5]}], geo={}, names={k:null}, hive={-7:8},"
                                + " days=[{key=1970-01-02, value=9}]}",
                        "{id=2, tags=[], bare=[]}");
    }

    @Test
    void badRowReplaysAsTheRowThatItWouldHaveBeen() {
        for (Payload file : List.of(ParquetFiles.of(PRIMITIVES, FILLED), ParquetFiles.of(NESTED, NESTED_ROW))) {
            DecodingTable direct = DecodingTable.of();
            DecodingTable replayed = DecodingTable.of();
            direct.send(file);
            replayed.send(
                    DecodingTable.of("id uuid").send(file).badRecords().get(0).raw());

            assertThat(replayed.types()).isEqualTo(direct.types());
            assertThat(replayed.rows()).hasSize(1).isEqualTo(direct.rows());
        }
    }

    @Test
    void footerMayCountNoRowsAndNameATypeThatIsNewerThanOurs() throws IOException {
        byte[] file = ParquetFiles.of("optional int32 d (DATE);", row -> row.append("d", 7), row -> row.append("d", 8))
                .bytes();
        int start = file.length
                - 8
                - ByteBuffer.wrap(file).order(ByteOrder.LITTLE_ENDIAN).getInt(file.length - 8);
        FileMetaData metadata = Util.readFileMetaData(new ByteArrayInputStream(file, start, file.length - start))
                .setNum_rows(0);
        metadata.getSchema().get(1).unsetConverted_type();
        ByteArrayOutputStream written = new ByteArrayOutputStream();
        Util.writeFileMetaData(metadata, written);
        // In Thrift's compact form, the union's member 6 becomes member 41.
        String known = HexFormat.of().formatHex(written.toByteArray());
        byte[] footer = HexFormat.of().parseHex(known.replace("01646c6c0000", "01646c0c520000"));
        assertThat(footer).hasSize(written.size() + 1);

        table.send(Payload.of(
                InputFormat.PARQUET,
                ByteBuffer.allocate(start + footer.length + 8)
                        .order(ByteOrder.LITTLE_ENDIAN)
                        .put(file, 0, start)
                        .put(footer)
                        .putInt(footer.length)
                        .put(file, 0, 4)
                        .array()));

        assertThat(table.rows()).containsExactly("{d=7}", "{d=8}");
    }

    @Test
    void valueThatNoColumnHoldsSpoilsOnlyItsRow() {
        table.send(ParquetFiles.of(
                PRIMITIVES,
                row -> row.append("id", 1).append("text", hex("c3")),
                row -> row.append("id", 2).append("at3", Long.MAX_VALUE),
                row -> row.append("id", 4).append("cents", Integer.MAX_VALUE),
                row -> row.append("id", 5).append("at9", 1001L)));

        assertThat(table.rows()).containsExactly("{id=5, at9=1970-01-01T00:00:00.000001Z}");
        assertThat(table.reasons())
                .zipSatisfy(
                        List.of("text", "at3", "cents"),
                        (reason, field) -> assertThat(reason).contains(field));
        assertThat(table.warnings()).singleElement().asString().contains("at9");
    }

    @Test
    void rowsOfSeveralBatchesComeInOrderAndLeaveOnlyTheirColumnsCharged() {
        List<Consumer<Group>> rows = IntStream.range(0, 25_000)
                .<Consumer<Group>>mapToObj(id -> row -> row.append("id", id))
                .toList();
        Reservation memory = new MemoryBudget(3 << 19).reserve();

        DecodeResult decoded = decode(
                ParquetFiles.of("required int32 id;", CompressionCodecName.SNAPPY, rows), DecodingTable.LIMITS, memory);

        assertThat(((LongVector) decoded.batch().root().field(0)).values())
                .startsWith(LongStream.range(0, 25_000).toArray());
        assertThat(memory.bytes()).isBetween(8L * 25_000, 13L * 25_000);
    }

    @Test
    void filesThatExpandAreTooLarge() {
        String text = "x".repeat(10_000);
        Limits limits = new Limits(DataSize.ofMegabytes(1), DataSize.ofKilobytes(15), 64, 2000, 1000, null);
        List<Payload> files = List.of(
                ParquetFiles.of(
                        "required binary s;", CompressionCodecName.ZSTD, List.of(row -> row.append("s", text + text))),
                ParquetFiles.of(
                        "required binary s;",
                        CompressionCodecName.ZSTD,
                        Collections.nCopies(50, row -> row.append("s", text))),
                ParquetFiles.of(
                        "optional int32 n;", CompressionCodecName.ZSTD, Collections.nCopies(16_000, row -> {})));

        for (Payload file : files) {
            Reservation memory = new MemoryBudget(1 << 30).reserve();
            assertThatThrownBy(() -> decode(file, limits, memory))
                    .isInstanceOf(TooLargeException.class)
                    .hasMessageContaining("decoded-size");
            assertThat(memory.bytes()).isZero();
        }
        assertThatThrownBy(() -> decode(files.get(1), DecodingTable.LIMITS, new MemoryBudget(400_000).reserve()))
                .isInstanceOf(TooLargeException.class)
                .hasMessageContaining("firn.limits.buffer");
    }

    @Test
    void cutOffAndDamagedFilesAreRefusedWhole() {
        byte[] file = ParquetFiles.of(NESTED, NESTED_ROW, NESTED_ROW).bytes();
        for (int length = 0; length < file.length; length += 7) {
            assertThat(table.malformed(Payload.of(InputFormat.PARQUET, Arrays.copyOf(file, length))))
                    .startsWith("Invalid Parquet file");
        }
        Arrays.fill(file, 4, 12, (byte) 0);
        assertThat(table.malformed(Payload.of(InputFormat.PARQUET, file))).contains("page header");
    }

    @Test
    void schemasThatNoTableHoldsAreRefused() {
        assertThat(table.malformed(
                        ParquetFiles.of("optional group g {".repeat(64) + "optional int32 n;" + "}".repeat(64))))
                .contains("firn.limits.depth");
        String twice = new String(
                        ParquetFiles.of("optional int32 one; optional int64 two;")
                                .bytes(),
                        StandardCharsets.ISO_8859_1)
                .replace("two", "one");
        assertThat(table.malformed(Payload.of(InputFormat.PARQUET, twice.getBytes(StandardCharsets.ISO_8859_1))))
                .contains("field one", "same name");
    }

    private DecodeResult decode(Payload file, Limits limits, Reservation memory) {
        return Payloads.embedding(file).decode(new BatchDecoder(limits), table.target(), memory);
    }

    private static Binary hex(String digits) {
        return Binary.fromConstantByteArray(HexFormat.of().parseHex(digits));
    }
}
