package dev.firn.bench;

import dev.firn.bench.Clicks.Shape;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import dev.firn.testing.Batches;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.Record;

/** Firn's Parquet encoder against Iceberg's writer, on rows that are already decoded: time and file size. */
final class Encoder {
    private static final int ROWS_A_ROUND = 200_000;
    private static final int MAX_FILES_A_ROUND = 200;

    private Encoder() {}

    static void run(Run run) throws Exception {
        try (Warehouse warehouse = new Warehouse(run.directory())) {
            Table table = warehouse.create("clicks");
            PartitionedBatchWriter writer =
                    new PartitionedBatchWriter(table.spec(), table.properties(), table.locationProvider(), table.io());
            Map<List<Record>, List<ColumnBatch>> inputs = new LinkedHashMap<>();
            for (int count : List.of(1, 1000, 25_000, ROWS_A_ROUND)) {
                List<Record> rows = PlainIceberg.parse(Clicks.body(Shape.FLAT, 0, count));
                inputs.put(rows, List.of(Batches.of(table.schema(), rows)));
            }
            run.warmUp(() -> {
                for (Map.Entry<List<Record>, List<ColumnBatch>> input : inputs.entrySet()) {
                    millisEach(input.getKey(), () -> writer.write(input.getValue()));
                    millisEach(input.getKey(), () -> PlainIceberg.write(table, input.getKey()));
                }
            });
            run.header(
                    "Rows in the file",
                    "Firn, ms",
                    "Iceberg, ms",
                    "Times as fast",
                    "Firn, bytes",
                    "Iceberg, bytes",
                    "Size ratio");
            for (Map.Entry<List<Record>, List<ColumnBatch>> input : inputs.entrySet()) {
                List<Record> rows = input.getKey();
                Samples ours = new Samples();
                Samples theirs = new Samples();
                for (int round = 0; round < run.rounds(); round++) {
                    ours.add(millisEach(rows, () -> writer.write(input.getValue())));
                    theirs.add(millisEach(rows, () -> PlainIceberg.write(table, rows)));
                }
                long ourBytes = writer.write(input.getValue()).get(0).fileSizeInBytes();
                long theirBytes = PlainIceberg.write(table, rows).fileSizeInBytes();
                run.row(
                        rows.size(),
                        ours,
                        theirs,
                        theirs.over(ours),
                        ourBytes,
                        theirBytes,
                        (double) ourBytes / theirBytes);
            }
        }
    }

    private static double millisEach(List<Record> rows, Run.Step write) throws Exception {
        return Latency.medianOf(Math.min(MAX_FILES_A_ROUND, ROWS_A_ROUND / rows.size()), () -> Run.millis(write));
    }
}
