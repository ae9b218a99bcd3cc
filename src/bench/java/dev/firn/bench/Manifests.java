package dev.firn.bench;

import dev.firn.bench.Clicks.Shape;
import dev.firn.storage.manifest.BlockLayout;
import dev.firn.storage.manifest.ManifestReblocker;
import dev.firn.storage.manifest.ManifestSettings;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import dev.firn.testing.Batches;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.LocationProviders;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.ManifestWriter;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.inmemory.InMemoryFileIO;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;
import org.apache.iceberg.io.OutputFile;
import org.springframework.util.unit.DataSize;

/** One manifest at several sync intervals. Its entries are those of real data files, each of 50 other click events. */
final class Manifests {
    private static final List<Integer> INTERVALS = List.of(1, 4000, 16_000, 64_000, 128_000, 256_000, 1_000_000);
    private static final int ROWS_A_FILE = 50;
    private static final int READS = 7;
    private static final FileIO IO = new UnsyncedFileIO();

    private record Variant(String codec, int interval, ManifestFile file, Samples java, Samples python) {}

    private Manifests() {}

    static void run(Run run) throws Exception {
        List<DataFile> entries = entries(run.scaled(10_000));
        List<Variant> variants = new ArrayList<>();
        for (int interval : INTERVALS) {
            variants.add(write(run, entries, "gzip", interval));
        }
        variants.add(write(run, entries, "uncompressed", 1));
        variants.add(write(run, entries, "uncompressed", 64_000));
        run.warmUp(() -> {
            for (Variant variant : variants) {
                read(variant.file(), entries.size());
            }
        });
        try (Child python = Child.peer(run.directory(), Child.python("manifests"))) {
            for (int read = 0; read < READS; read++) {
                for (Variant variant : variants) {
                    variant.java().add(Run.millis(() -> read(variant.file(), entries.size())));
                    variant.python()
                            .add(Double.parseDouble(python.ask(variant.file().path())));
                }
            }
        }
        run.header("Codec", "Sync interval", "Blocks", "MB", "Iceberg Java read, ms", "PyIceberg read, ms");
        for (Variant variant : variants) {
            run.row(
                    variant.codec().equals("gzip") ? "deflate" : "null",
                    variant.interval(),
                    BlockLayout.read(IO.newInputFile(variant.file().path()))
                            .blocks()
                            .size(),
                    variant.file().length() / 1e6,
                    variant.java().quantile(0),
                    variant.python().quantile(0));
        }
    }

    private static List<DataFile> entries(int count) throws IOException {
        LocationProvider locations = LocationProviders.locationsFor("s3://warehouse/web/clicks", Map.of());
        PartitionedBatchWriter writer =
                new PartitionedBatchWriter(PartitionSpec.unpartitioned(), Map.of(), locations, new InMemoryFileIO());
        List<DataFile> files = new ArrayList<>();
        for (Body body : Clicks.bodies(Shape.FLAT, count * ROWS_A_FILE, ROWS_A_FILE)) {
            files.addAll(writer.write(List.of(Batches.of(Clicks.SCHEMA, PlainIceberg.parse(body)))));
        }
        return files;
    }

    private static Variant write(Run run, List<DataFile> entries, String codec, int interval) throws IOException {
        ManifestReblocker blocks =
                new ManifestReblocker(new ManifestSettings(DataSize.ofBytes(interval)), new SimpleMeterRegistry());
        OutputFile file = blocks.bound(
                IO.newOutputFile(
                        run.directory().resolve(codec + interval + ".avro").toString()),
                "clicks");
        ManifestWriter<DataFile> writer = ManifestFiles.write(
                2, PartitionSpec.unpartitioned(), file, 1L, Map.of(TableProperties.AVRO_COMPRESSION, codec));
        try (writer) {
            entries.forEach(writer::add);
        }
        return new Variant(codec, interval, writer.toManifestFile(), new Samples(), new Samples());
    }

    private static void read(ManifestFile manifest, int expected) throws IOException {
        long files = 0;
        try (ManifestReader<DataFile> reader =
                ManifestFiles.read(manifest, IO, Map.of(0, PartitionSpec.unpartitioned()))) {
            for (DataFile file : reader) {
                files += file.recordCount() / ROWS_A_FILE;
            }
        }
        Run.requireEqual("count of manifest entries", files, expected);
    }
}
