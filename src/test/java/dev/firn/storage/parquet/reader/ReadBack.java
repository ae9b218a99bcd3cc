package dev.firn.storage.parquet.reader;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.vector.ReservedBatch;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import dev.firn.storage.parquet.RandomTable;
import dev.firn.testing.StoredRows;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.LocationProviders;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetReaders;
import org.apache.iceberg.inmemory.InMemoryFileIO;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.mapping.NameMapping;
import org.apache.iceberg.parquet.Parquet;

/** Reads a file with Firn's reader and writes it again with Firn's writer, so that Iceberg's reader can judge the rows. */
final class ReadBack {
    private ReadBack() {}

    static List<Object> rows(InputFile file, Schema schema, NameMapping mapping, Random random) {
        MemoryBudget budget = new MemoryBudget(1L << 30);
        InMemoryFileIO io = new InMemoryFileIO();
        List<ReservedBatch> batches = new ArrayList<>();
        try (ParquetReader.OpenFile open = new ParquetReader(schema, mapping, budget).open(file, Map.of())) {
            // Windows of any size are read in any order, so batches begin and end anywhere in pages and row groups.
            TreeMap<Long, ReservedBatch> byRow = new TreeMap<>();
            long middle = random.nextLong(open.rows() + 1);
            for (long[] window : List.of(new long[] {middle, open.rows()}, new long[] {0, middle})) {
                for (long at = window[0]; at < window[1]; at += byRow.get(at).rows()) {
                    long maxBytes = 1L << (15 + random.nextInt(9));
                    byRow.put(at, open.read(at, window[1], maxBytes));
                    assertThat(byRow.get(at).rows() == 1 || byRow.get(at).bytes() <= maxBytes)
                            .isTrue();
                }
            }
            batches.addAll(byRow.values());
        }
        List<DataFile> files = new PartitionedBatchWriter(
                        PartitionSpec.unpartitioned(),
                        Map.of(),
                        LocationProviders.locationsFor("memory://copy", Map.of()),
                        io)
                .write(batches.stream().map(ReservedBatch::batch).toList());
        batches.forEach(ReservedBatch::close);
        assertThat(budget.usedBytes()).isZero();
        return comparable(StoredRows.of(io, schema, files));
    }

    static List<Object> icebergRows(InputFile file, Schema schema, NameMapping mapping) throws IOException {
        List<Record> rows = new ArrayList<>();
        try (CloseableIterable<Record> read = Parquet.read(file)
                .project(schema)
                .withNameMapping(mapping)
                .createReaderFunc(stored -> GenericParquetReaders.buildReader(schema, stored))
                .build()) {
            read.forEach(rows::add);
        }
        return comparable(rows);
    }

    static List<Object> comparable(List<Record> rows) {
        return rows.stream().map(RandomTable::comparable).toList();
    }
}
