package dev.firn.storage.parquet.reader;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.storage.parquet.RandomTable;
import dev.firn.testing.Batches;
import dev.firn.testing.Python;
import java.io.IOException;
import java.nio.file.Path;
import java.time.OffsetDateTime;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.mapping.MappingUtil;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Has pyarrow write seeded tables again in its own encodings, codecs and page versions, without field ids. */
class PyArrowFilesIT {
    private static final int TABLES = 60;
    private static final String REWRITE = """
            import pathlib, random, sys
            import pyarrow as pa, pyarrow.parquet as pq

            def bare(field):
                kind = field.type
                if pa.types.is_struct(kind):
                    kind = pa.struct([bare(part) for part in kind])
                elif pa.types.is_map(kind):
                    kind = pa.map_(bare(kind.key_field).type, bare(kind.item_field))
                elif pa.types.is_list(kind):
                    kind = pa.list_(bare(kind.value_field))
                return pa.field(field.name, kind, field.nullable)

            ENCODINGS = {"BOOLEAN": ["PLAIN", "RLE"], "FLOAT": ["PLAIN", "BYTE_STREAM_SPLIT"],
                         "INT32": ["PLAIN", "DELTA_BINARY_PACKED", "BYTE_STREAM_SPLIT"],
                         "BYTE_ARRAY": ["PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"],
                         "FIXED_LEN_BYTE_ARRAY": ["PLAIN", "DELTA_BYTE_ARRAY", "BYTE_STREAM_SPLIT"]}
            ENCODINGS |= {"INT64": ENCODINGS["INT32"], "DOUBLE": ENCODINGS["FLOAT"]}
            for path in sorted(pathlib.Path(sys.argv[1]).glob("*.in")):
                seed, out = int(path.stem), path.with_suffix(".parquet")
                r, table = random.Random(seed), pq.ParquetFile(path, arrow_extensions_enabled=False).read()
                if seed % 2:
                    table = table.cast(pa.schema(bare(field) for field in table.schema))
                pq.write_table(table, out)
                encodings = {c.path: r.choice(ENCODINGS[c.physical_type]) for c in pq.ParquetFile(out).schema}
                dictionary = seed % 3 == 0
                pq.write_table(table, out, use_dictionary=dictionary, column_encoding=None if dictionary else encodings,
                               compression=r.choice(["none", "snappy", "gzip", "brotli", "lz4", "zstd"]),
                               data_page_version=r.choice(["1.0", "2.0"]), data_page_size=r.choice([300, 1 << 20]),
                               write_batch_size=64, row_group_size=r.choice([700, 10_000]),
                               write_page_checksum=r.random() < 0.5)
            stamps = pa.array([-1, None, 1_700_000_000_123_456], pa.timestamp("us", "UTC"))
            pq.write_table(pa.table({"at": stamps}), sys.argv[1] + "/int96.parquet", use_deprecated_int96_timestamps=True)
            """;

    @Test
    void everyValueIsReadAsItWasWritten(@TempDir Path directory) throws IOException {
        Map<Integer, List<Record>> written = new HashMap<>();
        Map<Integer, Schema> schemas = new HashMap<>();
        for (int seed = 0; seed < TABLES; seed++) {
            RandomTable table = new RandomTable(seed);
            schemas.put(seed, table.schema());
            written.put(seed, table.rows(schemas.get(seed), 2500));
            try (var writer = Parquet.write(org.apache.iceberg.Files.localOutput(
                            directory.resolve(seed + ".in").toFile()))
                    .schema(schemas.get(seed))
                    .createWriterFunc(GenericParquetWriter::create)
                    .<Record>build()) {
                writer.addAll(written.get(seed));
            }
        }

        Python.run(REWRITE, directory.toString());

        written.forEach((seed, rows) -> assertThat(read(directory.resolve(seed + ".parquet"), schemas.get(seed), seed))
                .as("seed %d", seed)
                .isEqualTo(ReadBack.comparable(rows)));
        Schema times = new Schema(Types.NestedField.optional(1, "at", Types.TimestampType.withZone()));
        assertThat(read(directory.resolve("int96.parquet"), times, 0))
                .isEqualTo(ReadBack.comparable(Stream.of(
                                "1969-12-31T23:59:59.999999Z", null, "2023-11-14T22:13:20.123456Z")
                        .map(text -> Batches.record(times.asStruct(), text == null ? null : OffsetDateTime.parse(text)))
                        .toList()));
    }

    private static List<Object> read(Path path, Schema schema, long seed) {
        return ReadBack.rows(
                org.apache.iceberg.Files.localInput(path.toFile()),
                schema,
                MappingUtil.create(schema),
                new Random(seed));
    }
}
