package dev.firn.record.decode;

import static dev.firn.record.decode.AvroFiles.field;
import static dev.firn.testing.DecodingTable.LIMITS;
import static dev.firn.testing.DecodingTable.message;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import dev.firn.record.format.BadRecord;
import dev.firn.record.format.BodyBytes;
import dev.firn.record.format.BodyReader;
import dev.firn.record.format.BodyReaderTest;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.UnreadableBodyException;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.testing.DecodingTable;
import java.io.IOException;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;

/** Whatever the bytes, decoding ends with a result or a declared refusal. */
class MutatedBodiesTest {
    private static final Duration HANG = Duration.ofSeconds(60);
    private static final int BODIES_PER_TRY = 500;
    private static final String JSON = """
            {"id":12,"at":"2024-01-31T10:20:30.5+01:00","p":1.25,"u":"6f1e0a52-9c3b-4d7e-8a10-0000000000ff","b":"q80=",\
            "m":{"1":[true,null]},"o":{"d":"2024-1-3","t":"10:20"},"s":{"k":"\\u00e9é"},"more":[{"x":-2e3}]}""";
    private static final String CSV =
            "id,at,p,s,more\r\n1,1700000000.5,2.5,\"a,\"\"b\"\"\nc\",2024-01-02\n2,,3,é,\n3,,,,\n";
    private static final String AVRO_SCHEMA = AvroFiles.recordOf(String.join(
            ",",
            field("id", "'long'"),
            field("at", "{'type': 'long', 'logicalType': 'timestamp-millis'}"),
            field("p", "{'type': 'bytes', 'logicalType': 'decimal', 'precision': 9, 'scale': 2}"),
            field("s", "{'type': 'map', 'values': ['null', 'double']}"),
            field("more", "{'type': 'array', 'items': {'type': 'enum', 'name': 'E', 'symbols': ['A']}}")));
    private static final String AVRO =
            "{'id': 1, 'at': 1700000000000, 'p': 'x', 's': {'k': {'double': 2}}, 'more': ['A']}";
    private static final List<Payload> SAMPLES = List.of(
            message(InputFormat.JSON, "[" + JSON + "," + JSON + "]"),
            message(InputFormat.NDJSON, JSON + "\n" + JSON),
            message(InputFormat.CSV, CSV),
            message(InputFormat.TSV, CSV.replace(',', '\t')),
            new Payload(InputFormat.AVRO_RECORD, new byte[] {2, 4, 2, 9, 2, 2, 'k', 0, 0, 2, 0, 0}, AVRO_SCHEMA, null),
            AvroFiles.container(AVRO_SCHEMA, "null", AVRO, AVRO, AVRO, AVRO),
            AvroFiles.container(AVRO_SCHEMA, "deflate", AVRO, AVRO),
            AvroFiles.container(AVRO_SCHEMA, "snappy", AVRO, AVRO),
            AvroFiles.container(AVRO_SCHEMA, "zstandard", AVRO, AVRO),
            ParquetFiles.of(
                    "required int64 id; repeated binary s (STRING);",
                    row -> row.append("id", 1L).append("s", "a")));
    private static final List<DecodingTable> TABLES = List.of(
            DecodingTable.of(),
            DecodingTable.of(
                    "id int!",
                    "at timestamptz",
                    "p decimal(20, 2)",
                    "u uuid",
                    "b fixed[2]",
                    "s string",
                    "m map<int, list<boolean>>",
                    "o struct<d: date, t: time>"));

    @Property(tries = 40, seed = "20240607", shrinking = ShrinkingMode.OFF)
    void everyRecordIsARowOrABadRecordThatReplaysAsOne(@ForAll long seed) {
        Random random = new Random(seed);
        assertTimeoutPreemptively(HANG, () -> {
            for (int i = 0; i < BODIES_PER_TRY; i++) {
                Payload sample = SAMPLES.get(random.nextInt(SAMPLES.size()));
                check(
                        TABLES.get(random.nextInt(TABLES.size())),
                        new Payload(sample.format(), Mutations.of(sample.bytes(), random), sample.context(), null));
            }
        });
    }

    private static void check(DecodingTable table, Payload message) {
        DecodeResult decoded = table.decode(message);
        assertThat(decoded.accepted()).containsExactly(decoded.batch().rows());
        if (decoded.batch().rows() == 0) {
            assertThat(decoded.batch().schema()).isSameAs(table.target().schema());
        }
        DecodeResult replayed =
                table.decode(decoded.badRecords().stream().map(BadRecord::raw).toArray(Payload[]::new));
        assertThat(replayed.malformed()).isEmpty();
        int[] records = replayed.accepted().clone();
        replayed.badRecords().forEach(bad -> records[bad.message()]++);
        assertThat(Arrays.stream(records)).allMatch(count -> count == 1);
    }

    @Property(tries = 6, seed = "20240608", shrinking = ShrinkingMode.OFF)
    void damagedCompressionIsUnreadableOrChargedAsItsResult(@ForAll long seed) {
        Random random = new Random(seed);
        assertTimeoutPreemptively(HANG, () -> {
            for (int i = 0; i < BODIES_PER_TRY; i++) {
                String encoding = List.of("gzip", "zstd", "deflate").get(i % 3);
                byte[] body = Mutations.of(
                        BodyReaderTest.pack(encoding, SAMPLES.get(0).bytes()), random);
                Reservation memory = new MemoryBudget(1L << 30).reserve();
                int length = readLength(body, encoding, memory);
                assertThat(memory.bytes()).isEqualTo(length);
            }
        });
    }

    private static int readLength(byte[] body, String encoding, Reservation memory) throws IOException {
        try {
            return new BodyReader(LIMITS)
                    .read(BodyBytes.of(body), null, encoding, memory)
                    .bytes()
                    .length;
        } catch (UnreadableBodyException e) {
            return 0;
        }
    }
}
