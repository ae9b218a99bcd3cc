package dev.firn.storage.manifest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.testing.MemoryOperations;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.IntStream;
import org.apache.avro.SchemaBuilder;
import org.apache.avro.file.CodecFactory;
import org.apache.avro.file.DataFileStream;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.generic.GenericRecord;
import org.apache.avro.generic.GenericRecordBuilder;
import org.apache.iceberg.AppendFiles;
import org.apache.iceberg.BaseTable;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.ManifestWriter;
import org.apache.iceberg.Metrics;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.inmemory.InMemoryFileIO;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.inmemory.InMemoryOutputFile;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.types.Types;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.util.unit.DataSize;

class ManifestReblockerTest {
    private static final int ENTRIES = 2000;
    private static final int MAX_ENTRY_BYTES = 250;
    private static final Schema SCHEMA = new Schema(Types.NestedField.optional(1, "id", Types.LongType.get()));

    private final MeterRegistry registry = new SimpleMeterRegistry();
    private final InMemoryFileIO plain = new InMemoryFileIO();

    private OutputFile bound(OutputFile file, int interval) {
        return new ManifestReblocker(new ManifestSettings(DataSize.ofBytes(interval)), registry).bound(file, "t.t");
    }

    private static DataFile dataFile(int i) {
        return DataFiles.builder(PartitionSpec.unpartitioned())
                .withPath("/t/data/" + UUID.nameUUIDFromBytes(("" + i).getBytes(StandardCharsets.UTF_8)) + ".parquet")
                .withFileSizeInBytes(1000 + i)
                .withMetrics(new Metrics(1L + i, Map.of(1, 7L * i), Map.of(1, 1L + i), Map.of(1, 0L), Map.of()))
                .build();
    }

    private static List<String> paths(int count) {
        return IntStream.range(0, count).mapToObj(i -> dataFile(i).location()).toList();
    }

    /** A table in memory whose files are all written through the bounds. */
    private Table table(int version, int interval, Map<String, String> properties) {
        Map<String, String> all = new HashMap<>(properties);
        all.put(TableProperties.FORMAT_VERSION, String.valueOf(version));
        FileIO io = new FileIO() {
            @Override
            public InputFile newInputFile(String path) {
                return plain.newInputFile(path);
            }

            @Override
            public OutputFile newOutputFile(String path) {
                return bound(plain.newOutputFile(path), interval);
            }

            @Override
            public void deleteFile(String path) {
                plain.deleteFile(path);
            }
        };
        return new BaseTable(
                new MemoryOperations(
                        TableMetadata.newTableMetadata(SCHEMA, PartitionSpec.unpartitioned(), "/t", all), io),
                "t",
                report -> {});
    }

    private List<ManifestFile> append(Table table, int files) {
        AppendFiles append = table.newFastAppend();
        IntStream.range(0, files).forEach(i -> append.appendFile(dataFile(i)));
        append.commit();
        return table.currentSnapshot().allManifests(plain);
    }

    private List<GenericRecord> readWithAvro(String location, String codec) throws IOException {
        try (DataFileStream<GenericRecord> in =
                new DataFileStream<>(plain.newInputFile(location).newStream(), new GenericDatumReader<>())) {
            assertThat(in.getMetaString("avro.codec")).isEqualTo(codec);
            List<GenericRecord> records = new ArrayList<>();
            in.forEach(records::add);
            return records;
        }
    }

    private BlockLayout assertBounded(String location, int interval, int entries) {
        BlockLayout layout = BlockLayout.read(plain.newInputFile(location));
        assertThat(layout.entries()).isEqualTo(entries);
        assertThat(layout.blocks()).allMatch(block -> block.encodedBytes() < interval + MAX_ENTRY_BYTES);
        assertThat(layout.blocks().subList(0, layout.blocks().size() - 1))
                .allMatch(block -> block.encodedBytes() >= interval);
        return layout;
    }

    private void assertMeasured(String kind, BlockLayout layout) {
        assertThat(registry.get("firn.manifest.blocks")
                        .tags("table", "t.t", "kind", kind)
                        .counter()
                        .count())
                .isEqualTo(layout.blocks().size());
        assertThat(registry.get("firn.manifest.block.entries")
                        .tag("kind", kind)
                        .summary()
                        .totalAmount())
                .isEqualTo(layout.entries());
        Map.of("encoded", layout.encodedBytes(), "stored", layout.storedBytes())
                .forEach((stage, bytes) -> assertThat(registry.get("firn.manifest.block.bytes")
                                .tags("kind", kind, "stage", stage)
                                .summary()
                                .totalAmount())
                        .isEqualTo((double) bytes));
    }

    @ParameterizedTest
    @CsvSource({
        "1, uncompressed, null, 4000",
        "2, uncompressed, null, 4000",
        "3, uncompressed, null, 4000",
        "1, gzip, deflate, 4000",
        "2, gzip, deflate, 4000",
        "3, gzip, deflate, 4000",
        "2, zstd, zstandard, 4000",
        "2, snappy, snappy, 4000",
        "2, gzip, deflate, 1",
        "2, gzip, deflate, 64000",
        "2, gzip, deflate, 100000",
        "2, gzip, deflate, 10000000"
    })
    void manifestHasBoundedBlocksAndReadsBackInOrder(int version, String setting, String codec, int interval)
            throws IOException {
        Table table = table(version, interval, Map.of("write.manifest.compression-codec", setting));
        ManifestFile manifest = append(table, ENTRIES).get(0);

        BlockLayout layout = assertBounded(manifest.path(), interval, ENTRIES);
        assertThat(manifest.length()).isEqualTo(layout.fileBytes());
        assertThat(layout.blocks().size() == ENTRIES).isEqualTo(interval == 1);
        assertMeasured("manifest", layout);
        try (ManifestReader<DataFile> reader = ManifestFiles.read(manifest, plain, table.specs())) {
            List<String> read = new ArrayList<>();
            reader.forEach(file -> read.add(file.location()));
            assertThat(read).isEqualTo(paths(ENTRIES));
        }
        assertThat(readWithAvro(manifest.path(), codec))
                .map(entry -> ((GenericRecord) entry.get("data_file"))
                        .get("file_path")
                        .toString())
                .isEqualTo(paths(ENTRIES));
    }

    @ParameterizedTest
    @CsvSource({"1, 4000", "2, 4000", "3, 4000", "2, 1", "2, 64000"})
    void manifestListHasBoundedBlocksAndReadsBackInOrder(int version, int interval) throws IOException {
        Table table = table(version, interval, Map.of(TableProperties.SNAPSHOT_ID_INHERITANCE_ENABLED, "true"));
        ManifestWriter<DataFile> writer =
                ManifestFiles.write(version, table.spec(), plain.newOutputFile("/t/m.avro"), null);
        try (writer) {
            writer.add(dataFile(0));
        }
        ManifestFile one = writer.toManifestFile();
        AppendFiles append = table.newFastAppend();
        List<String> names = new ArrayList<>();
        for (int i = 0; i < ENTRIES; i++) {
            names.add("/t/metadata/" + UUID.randomUUID() + ".avro");
            append.appendManifest(renamed(one, names.get(i)));
        }
        append.commit();

        String list = table.currentSnapshot().manifestListLocation();
        BlockLayout layout = assertBounded(list, interval, ENTRIES);
        assertThat(layout.blocks()).hasSizeGreaterThan(1);
        assertMeasured("manifest_list", layout);
        assertThat(table.currentSnapshot().allManifests(plain))
                .map(ManifestFile::path)
                .isEqualTo(names);
        assertThat(readWithAvro(list, "deflate"))
                .map(entry -> entry.get("manifest_path").toString())
                .isEqualTo(names);

        // Iceberg always deflates a list, so the same entries go through once more without a codec.
        List<GenericRecord> entries = readWithAvro(list, "deflate");
        writeAvro(bound(plain.newOutputFile("/t/plain-list.avro"), interval), entries, CodecFactory.nullCodec());
        assertBounded("/t/plain-list.avro", interval, ENTRIES);
        assertThat(readWithAvro("/t/plain-list.avro", "null")).isEqualTo(entries);
    }

    @Test
    void noEntriesMeansNoBlock() {
        Table table = table(2, 1, Map.of());
        assertThat(append(table, 0)).isEmpty();
        assertThat(BlockLayout.read(plain.newInputFile(table.currentSnapshot().manifestListLocation()))
                        .blocks())
                .isEmpty();
    }

    @Test
    void mergedAndRewrittenManifestsAreBoundedToo() {
        Table table = table(2, 4000, Map.of(TableProperties.MANIFEST_MIN_MERGE_COUNT, "2"));
        append(table, 500);
        table.newAppend().appendFile(dataFile(500)).commit();
        assertBounded(table.currentSnapshot().allManifests(plain).get(0).path(), 4000, 501);
        table.rewriteManifests().clusterBy(file -> 0).commit();
        assertBounded(table.currentSnapshot().allManifests(plain).get(0).path(), 4000, 501);
    }

    @ParameterizedTest
    @CsvSource({
        "uncompressed, 4000, 400000",
        "uncompressed, 10000000, 400000",
        "gzip, 4000, 150000",
        "gzip, 10000000, 150000"
    })
    void manifestsRollOverNearTheTargetSize(String codec, int interval, long target) {
        Table table = table(
                2,
                interval,
                Map.of(
                        "write.manifest.compression-codec",
                        codec,
                        TableProperties.MANIFEST_TARGET_SIZE_BYTES,
                        "" + target));
        List<ManifestFile> manifests = append(table, 12_000);
        assertThat(manifests).hasSizeGreaterThan(2);
        assertThat(manifests.subList(0, manifests.size() - 1))
                .allSatisfy(manifest -> assertThat((double) manifest.length()).isBetween(0.9 * target, 1.3 * target));
    }

    /** Level 1 is not the level that Firn compresses at, so equal bytes show that nothing was compressed again. */
    @ParameterizedTest
    @CsvSource({"64000, 2000", "4000, 10"})
    void blocksThatAlreadyFitAreNotCompressedAgain(int interval, int entries) throws IOException {
        List<GenericRecord> records =
                readWithAvro(append(table(2, 64_000, Map.of()), entries).get(0).path(), "deflate");
        assertUntouched("m.avro", interval, records);
    }

    @Test
    void otherAvroFilesAreLeftAlone() throws IOException {
        org.apache.avro.Schema row =
                SchemaBuilder.record("table").fields().requiredInt("id").endRecord();
        assertUntouched(
                "data.avro",
                1,
                Collections.nCopies(
                        100_000, new GenericRecordBuilder(row).set("id", 1).build()));
        assertThat(registry.getMeters()).isEmpty();
        OutputFile side = plain.newOutputFile("/t/metadata/_firn-receipts.avro");
        assertThat(bound(side, 1)).isSameAs(side);
    }

    @Test
    void layoutOfADamagedFileIsRefused() throws IOException {
        byte[] whole = plain.newInputFile(
                        append(table(2, 4000, Map.of()), 200).get(0).path())
                .newStream()
                .readAllBytes();
        byte[] flipped = whole.clone();
        flipped[whole.length - 1] ^= 1;
        List<byte[]> damaged =
                new ArrayList<>(List.of(flipped, new byte[whole.length], Arrays.copyOf(whole, whole.length + 9)));
        IntStream.of(0, 3, 500, whole.length - 100, whole.length - 1)
                .forEach(length -> damaged.add(Arrays.copyOf(whole, length)));

        assertThat(damaged)
                .allSatisfy(bytes -> assertThatThrownBy(() -> BlockLayout.read(new InMemoryInputFile("m.avro", bytes)))
                        .isInstanceOf(BlockLayout.DamagedException.class)
                        .hasMessageContaining("m.avro"));
    }

    /** Another entry for a manifest list, which spares writing 2,000 manifests. */
    private static ManifestFile renamed(ManifestFile manifest, String path) {
        ManifestFile copy = manifest.copy();
        ((StructLike) copy).set(0, path);
        return copy;
    }

    private void assertUntouched(String name, int interval, List<GenericRecord> records) throws IOException {
        InMemoryOutputFile direct = new InMemoryOutputFile(name);
        InMemoryOutputFile through = new InMemoryOutputFile(name);
        writeAvro(direct, records, CodecFactory.deflateCodec(1));
        writeAvro(bound(through, interval), records, CodecFactory.deflateCodec(1));
        assertThat(through.toByteArray()).isEqualTo(direct.toByteArray());
    }

    private static void writeAvro(OutputFile file, List<GenericRecord> records, CodecFactory codec) throws IOException {
        try (DataFileWriter<GenericRecord> writer = new DataFileWriter<>(new GenericDatumWriter<>())) {
            writer.setCodec(codec).create(records.get(0).getSchema(), file.createOrOverwrite(), new byte[16]);
            for (GenericRecord record : records) {
                writer.append(record);
            }
        }
    }
}
