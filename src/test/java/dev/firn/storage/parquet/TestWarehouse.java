package dev.firn.storage.parquet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.testing.Batches;
import dev.firn.testing.StoredRows;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DataFiles;
import org.apache.iceberg.LocationProviders;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.inmemory.InMemoryFileIO;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.parquet.Parquet;
import org.apache.parquet.ParquetReadOptions;
import org.apache.parquet.conf.PlainParquetConfiguration;
import org.apache.parquet.hadoop.ParquetFileReader;
import org.apache.parquet.io.LocalInputFile;

/** Writes data files with Firn's writer or with Iceberg's, and reads them back. */
final class TestWarehouse {
    static final String LOCATION = "memory://table";

    final InMemoryFileIO io = new InMemoryFileIO();

    List<DataFile> write(PartitionSpec spec, Map<String, String> properties, List<ColumnBatch> batches) {
        return new PartitionedBatchWriter(spec, properties, LocationProviders.locationsFor(LOCATION, properties), io)
                .write(batches);
    }

    List<DataFile> write(Schema schema, Map<String, String> properties, List<Record> rows) {
        return write(PartitionSpec.unpartitioned(), properties, List.of(Batches.of(schema, rows)));
    }

    /** Copies the pages of these files into new ones. It is empty if one of them must be decoded instead. */
    Optional<List<DataFile>> join(
            Schema schema, Map<String, String> properties, List<DataFile> files, MemoryBudget budget) {
        WriteSettings settings = WriteSettings.of(properties);
        try (RollingFileWriter writer = new RollingFileWriter(
                        schema,
                        settings,
                        DataFiles.builder(PartitionSpec.unpartitioned()),
                        LocationProviders.locationsFor(LOCATION, properties),
                        io);
                RowGroupJoiner joiner =
                        new RowGroupJoiner(writer, schema, settings, budget, budget.capacityBytes() / 2)) {
            for (DataFile file : files) {
                try (RowGroupJoiner.Input input = joiner.open(file, io).orElse(null)) {
                    if (input == null) {
                        return Optional.empty();
                    }
                    while (input.hasNext()) {
                        input.makeRoom();
                        input.loadNext();
                    }
                }
            }
            joiner.flush();
            return Optional.of(writer.finish());
        }
    }

    Path copy(DataFile file, Path target) throws IOException {
        try (InputStream bytes = io.newInputFile(file.location()).newStream()) {
            Files.copy(bytes, target);
        }
        return target;
    }

    DataFile writeWithIceberg(Schema schema, Map<String, String> properties, List<Record> rows) throws IOException {
        DataWriter<Record> writer = Parquet.writeData(io.newOutputFile(LOCATION + "/" + UUID.randomUUID()))
                .schema(schema)
                .withSpec(PartitionSpec.unpartitioned())
                .set(TableProperties.PARQUET_COMPRESSION, "zstd")
                .metricsConfig(MetricsConfig.from(properties, schema, null))
                .createWriterFunc(GenericParquetWriter::create)
                .build();
        try (writer) {
            rows.forEach(writer::write);
        }
        return writer.toDataFile();
    }

    void assertHolds(Schema schema, List<DataFile> files, List<Record> expected) {
        List<Record> stored = StoredRows.of(io, schema, files);
        assertThat(stored.size()).isEqualTo(expected.size());
        for (int row = 0; row < stored.size(); row++) {
            assertThat(RandomTable.comparable(stored.get(row)))
                    .as("row %d", row)
                    .isEqualTo(RandomTable.comparable(expected.get(row)));
        }
    }

    /** Opens a copy of the file with parquet-java, which checks each page's checksum. */
    ParquetFileReader open(DataFile file, Path directory) throws IOException {

        return ParquetFileReader.open(
                new LocalInputFile(
                        copy(file, directory.resolve(UUID.randomUUID().toString()))),
                ParquetReadOptions.builder(new PlainParquetConfiguration())
                        .usePageChecksumVerification()
                        .build());
    }
}
