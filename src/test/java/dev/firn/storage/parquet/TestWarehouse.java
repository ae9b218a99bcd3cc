package dev.firn.storage.parquet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.testing.Batches;
import dev.firn.testing.StoredRows;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.apache.iceberg.DataFile;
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
        Path copy = directory.resolve(UUID.randomUUID().toString());
        try (InputStream bytes = io.newInputFile(file.location()).newStream()) {
            Files.copy(bytes, copy);
        }
        return ParquetFileReader.open(
                new LocalInputFile(copy),
                ParquetReadOptions.builder(new PlainParquetConfiguration())
                        .usePageChecksumVerification()
                        .build());
    }
}
