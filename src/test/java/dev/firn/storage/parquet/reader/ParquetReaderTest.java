package dev.firn.storage.parquet.reader;

import static org.apache.iceberg.types.Types.NestedField.optional;
import static org.apache.iceberg.types.Types.NestedField.required;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.model.vector.ReservedBatch;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import dev.firn.storage.parquet.RandomTable;
import dev.firn.testing.Batches;
import java.io.IOException;
import java.nio.file.Path;
import java.time.OffsetDateTime;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.apache.iceberg.LocationProviders;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.expressions.Literal;
import org.apache.iceberg.inmemory.InMemoryFileIO;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.inmemory.InMemoryOutputFile;
import org.apache.iceberg.io.FileAppender;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.mapping.MappingUtil;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.types.Types;
import org.apache.parquet.column.ParquetProperties.WriterVersion;
import org.apache.parquet.example.data.Group;
import org.apache.parquet.example.data.simple.SimpleGroup;
import org.apache.parquet.hadoop.ParquetWriter;
import org.apache.parquet.hadoop.example.ExampleParquetWriter;
import org.apache.parquet.io.LocalOutputFile;
import org.apache.parquet.schema.MessageType;
import org.apache.parquet.schema.MessageTypeParser;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.core.io.Resource;
import org.springframework.core.io.support.PathMatchingResourcePatternResolver;

class ParquetReaderTest {
    private static final Schema TEXT = new Schema(optional(1, "text", Types.StringType.get()));

    @Property(tries = 60, seed = "20261226", shrinking = ShrinkingMode.OFF)
    void readsWhatIcebergWroteAsIcebergDoes(@ForAll long seed) throws IOException {
        RandomTable table = new RandomTable(seed);
        Random random = table.random();
        Schema schema = table.schema();
        Map<String, String> properties = Map.of(
                TableProperties.PARQUET_COMPRESSION, pick(random, "zstd", "snappy", "gzip", "lz4_raw", "uncompressed"),
                TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, pick(random, "20000", "100000000"),
                TableProperties.PARQUET_PAGE_SIZE_BYTES, pick(random, "200", "1000000"),
                TableProperties.PARQUET_DICT_SIZE_BYTES, pick(random, "64", "500", "1000000"));
        WriterVersion version = pick(random, WriterVersion.values());
        InputFile file = writeWithIceberg(schema, table.rows(schema, pick(random, 1, 150, 2500)), properties, version);

        assertThat(ReadBack.rows(file, schema, null, random)).isEqualTo(ReadBack.icebergRows(file, schema, null));
    }

    @Property(tries = 30, seed = "20261227", shrinking = ShrinkingMode.OFF)
    void readsWhatFirnWrote(@ForAll long seed) {
        RandomTable table = new RandomTable(seed);
        Schema schema = table.schema();
        List<Record> rows = table.rows(schema, pick(table.random(), 1, 150, 2500));

        InputFile file = writeWithFirn(
                schema, rows, Map.of(TableProperties.PARQUET_PAGE_ROW_LIMIT, pick(table.random(), "7", "20000")));

        assertThat(ReadBack.rows(file, schema, null, table.random())).isEqualTo(ReadBack.comparable(rows));
    }

    @Test
    void oldFilesGetWiderTypesNewNamesAndDefaults() throws IOException {
        Schema old = new Schema(
                optional(1, "n", Types.IntegerType.get()),
                optional(2, "f", Types.FloatType.get()),
                optional(3, "d", Types.DecimalType.of(5, 2)),
                optional(4, "wide", Types.DecimalType.of(20, 2)),
                optional(
                        5,
                        "s",
                        Types.StructType.of(
                                optional(6, "dropped", Types.StringType.get()),
                                optional(7, "kept", Types.IntegerType.get()))));
        Schema now = new Schema(
                optional(
                        5,
                        "s",
                        Types.StructType.of(optional(7, "renamed", Types.LongType.get()), withDefault(8, "inner", 8))),
                optional(1, "n", Types.LongType.get()),
                optional(2, "f", Types.DoubleType.get()),
                optional(3, "d", Types.DecimalType.of(30, 2)),
                optional(4, "wide", Types.DecimalType.of(38, 2)),
                withDefault(9, "outer", 9),
                optional(10, "added", Types.StringType.get()));
        InputFile file = writeWithIceberg(old, new RandomTable(3).rows(old, 300), Map.of(), WriterVersion.PARQUET_1_0);

        assertThat(ReadBack.rows(file, now, null, new Random(1))).isEqualTo(ReadBack.icebergRows(file, now, null));
    }

    @Test
    void structStaysPresentThoughNoneOfItsFieldsIsInTheFile() {
        Schema old = new Schema(optional(1, "s", Types.StructType.of(optional(2, "a", Types.IntegerType.get()))));
        Schema now = new Schema(optional(1, "s", Types.StructType.of(optional(3, "b", Types.IntegerType.get()))));
        List<Record> rows = List.of(
                Batches.record(old.asStruct(), Batches.record(old.findType(1).asStructType(), 1)),
                Batches.record(old.asStruct()));

        assertThat(ReadBack.rows(writeWithFirn(old, rows, Map.of()), now, null, new Random(1)))
                .isEqualTo(ReadBack.comparable(List.of(
                        Batches.record(
                                now.asStruct(), Batches.record(now.findType(1).asStructType())),
                        Batches.record(now.asStruct()))));
    }

    @Test
    void readsTheListsAndTimesOfOldWritersByNameMapping(@TempDir Path directory) throws IOException {
        MessageType stored = MessageTypeParser.parseMessageType("""
                message hive { optional group tags (LIST) { repeated int32 array; }
                  optional int64 at (TIMESTAMP_MILLIS); optional int32 big (UINT_32); }""");
        Schema schema = new Schema(
                optional(1, "tags", Types.ListType.ofRequired(4, Types.IntegerType.get())),
                optional(2, "at", Types.TimestampType.withZone()),
                optional(3, "big", Types.LongType.get()));
        Path path = directory.resolve("old.parquet");
        try (ParquetWriter<Group> writer = ExampleParquetWriter.builder(new LocalOutputFile(path))
                .withType(stored)
                .build()) {
            Group row = new SimpleGroup(stored).append("at", 1500L).append("big", -1);
            row.addGroup("tags").append("array", 1).append("array", 2);
            writer.write(row);
            writer.write(new SimpleGroup(stored));
        }

        assertThat(ReadBack.rows(
                        org.apache.iceberg.Files.localInput(path.toFile()),
                        schema,
                        MappingUtil.create(schema),
                        new Random(1)))
                .isEqualTo(ReadBack.comparable(List.of(
                        Batches.record(
                                schema.asStruct(),
                                List.of(1, 2),
                                OffsetDateTime.parse("1970-01-01T00:00:01.5Z"),
                                4_294_967_295L),
                        Batches.record(schema.asStruct()))));
    }

    @Test
    void dictionaryThatExpandsIsReadWithinTheBound() throws IOException {
        List<Record> rows = Collections.nCopies(5000, Batches.record(TEXT.asStruct(), "x".repeat(20_000)));
        InputFile file = writeWithIceberg(TEXT, rows, Map.of(), WriterVersion.PARQUET_1_0);

        try (ParquetReader.OpenFile open =
                        new ParquetReader(TEXT, null, new MemoryBudget(2 << 20)).open(file, Map.of());
                ReservedBatch batch = open.read(0, 5000, 1 << 20)) {
            assertThat(batch.rows()).isBetween(20, 52);
        }
    }

    @Test
    void changedByteFailsThePagesChecksum() throws IOException {
        InputFile file = writeWithFirn(
                TEXT,
                List.of(Batches.record(TEXT.asStruct(), "x".repeat(200))),
                Map.of(TableProperties.PARQUET_COMPRESSION, "uncompressed"));
        byte[] bytes = file.newStream().readAllBytes();
        bytes[150] ^= 1;

        assertThatThrownBy(() -> ReadBack.rows(new InMemoryInputFile(bytes), TEXT, null, new Random(1)))
                .isInstanceOf(InvalidParquetException.class)
                .hasMessageContaining("checksum");
    }

    @Test
    void filesThatFuzzingFoundAreInvalidAndNothingWorse() throws IOException {
        Resource[] files = new PathMatchingResourcePatternResolver().getResources("classpath:fuzz/parquet/*");

        assertThat(files)
                .isNotEmpty()
                .allSatisfy(file -> assertThatThrownBy(() -> ReadBack.rows(
                                new InMemoryInputFile(file.getContentAsByteArray()), TEXT, null, new Random(1)))
                        .isInstanceOf(InvalidParquetException.class));
    }

    @Test
    void columnOfAnotherTypeIsNotGuessedAt() {
        InputFile file = writeWithFirn(TEXT, List.of(Batches.record(TEXT.asStruct(), "1")), Map.of());

        assertThatThrownBy(() ->
                        ReadBack.rows(file, new Schema(required(1, "text", Types.LongType.get())), null, new Random(1)))
                .isInstanceOf(InvalidParquetException.class)
                .hasMessageContaining("cannot be read as long");
    }

    private static Types.NestedField withDefault(int id, String name, int value) {
        return Types.NestedField.optional(name)
                .withId(id)
                .ofType(Types.IntegerType.get())
                .withInitialDefault(Literal.of(value))
                .build();
    }

    private static InputFile writeWithFirn(Schema schema, List<Record> rows, Map<String, String> properties) {
        InMemoryFileIO io = new InMemoryFileIO();
        return io.newInputFile(new PartitionedBatchWriter(
                        PartitionSpec.unpartitioned(),
                        properties,
                        LocationProviders.locationsFor("memory://table", Map.of()),
                        io)
                .write(List.of(Batches.of(schema, rows)))
                .get(0)
                .location());
    }

    private static InputFile writeWithIceberg(
            Schema schema, List<Record> rows, Map<String, String> properties, WriterVersion version)
            throws IOException {
        OutputFile file = new InMemoryOutputFile();
        try (FileAppender<Record> writer = Parquet.write(file)
                .schema(schema)
                .setAll(properties)
                .writerVersion(version)
                .createWriterFunc(GenericParquetWriter::create)
                .build()) {
            writer.addAll(rows);
        }
        return file.toInputFile();
    }

    @SafeVarargs
    private static <T> T pick(Random random, T... choices) {
        return choices[random.nextInt(choices.length)];
    }
}
