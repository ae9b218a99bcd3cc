package dev.firn.maintenance.rewrite;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.LongVector;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.model.vector.StructVector;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.storage.parquet.RollingFileWriter;
import dev.firn.storage.parquet.reader.ParquetReader;
import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.LongConsumer;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.LocationProvider;
import org.apache.iceberg.types.Types;

/**
 * Records where a sort has moved each row, so that a later delete of the row can find it in the new files. Each row
 * carries its number through the sort in an extra column, and the numbers are written to temporary files in the order
 * in which the rows come out. One thread at a time may use it.
 */
final class SortLog implements AutoCloseable {
    // The highest field id that Iceberg does not reserve, and a name that no column has.
    private static final Types.NestedField NUMBER = Types.NestedField.required(
            Integer.MAX_VALUE - 201, UUID.randomUUID().toString(), Types.LongType.get());
    private static final Schema NUMBERS = new Schema(NUMBER);
    private static final int ROWS_A_STEP = 128 * 1024;

    private final Schema numbered;

    private final RewriteMemory memory;
    private final RollingFileWriter writer;
    // Outside the shared budget, as it holds only one step of numbers.
    private final MemoryBudget stepMemory = new MemoryBudget(Long.MAX_VALUE);
    private ReservedBatch unwritten = ReservedBatch.empty(NUMBERS, stepMemory);
    private long rowsRead;

    /** Spills to these locations through this FileIO, whose files the caller discards afterwards. */
    SortLog(Schema schema, LocationProvider locations, FileIO spillIo, RewriteMemory memory) {
        this.numbered = new Schema(
                Stream.concat(schema.columns().stream(), Stream.of(NUMBER)).toList());

        this.memory = memory;
        this.writer = SortedRun.newWriter(NUMBERS, locations, spillIo);
    }

    /** The schema of the rows that are sorted. */
    Schema schema() {
        return numbered;
    }

    /** Numbers the rows on their way to the sort. */
    BatchSink numbering(BatchSink sort) {
        return BatchSink.mapping(sort, batch -> memory.retrying(sort::flush, () -> number(batch)));
    }

    /**
     * Notes the numbers of the sorted rows. They stay in the batches, where a writer of the table's schema ignores
     * them.
     */
    BatchSink recording(BatchSink sink) {
        return BatchSink.mapping(sink, this::record);
    }

    /** Returns the log's files. */
    List<DataFile> finish() {
        spill();
        return writer.finish();
    }

    /** Reads a log, and gives the places of the rows with these numbers in ascending order. */
    static void forEachPlace(List<DataFile> files, BitSet rows, FileIO io, LongConsumer action) {
        // This runs within a commit, which cannot wait for the shared budget. It holds one step of numbers at a time.
        ParquetReader reader = new ParquetReader(NUMBERS, null, new MemoryBudget(Long.MAX_VALUE));
        long place = 0;
        for (DataFile file : files) {
            try (ParquetReader.OpenFile open = reader.open(io.newInputFile(file), Map.of())) {
                long at = 0;
                while (at < open.rows()) {
                    try (ReservedBatch batch = open.read(at, open.rows(), (long) ROWS_A_STEP * Long.BYTES)) {
                        long[] numbers = ((LongVector) batch.batch().root().field(0)).values();
                        for (int row = 0; row < batch.rows(); row++, place++) {
                            if (numbers[row] < rows.length() && rows.get((int) numbers[row])) {
                                action.accept(place);
                            }
                        }
                        at += batch.rows();
                    }
                }
            }
        }
    }

    /** Lets go of a file that is not finished. The finished ones can still be read. */
    @Override
    public void close() {
        writer.close();
    }

    private ReservedBatch number(ReservedBatch batch) {
        ColumnBatch wider = ColumnBatch.empty(numbered, batch.memory());
        int last = numbered.columns().size() - 1;
        wider.root().addDense(batch.rows());
        for (int column = 0; column < last; column++) {
            ColumnVector values = batch.batch().root().filled(column);
            if (values != null) {
                wider.root().replace(column, values);
            }
        }
        LongVector numbers = (LongVector) wider.root().field(last);
        for (int row = 0; row < batch.rows(); row++) {
            numbers.add(row, rowsRead + row);
        }
        rowsRead += batch.rows();
        return new ReservedBatch(wider, batch.memory());
    }

    private ReservedBatch record(ReservedBatch batch) {
        long[] numbers =
                ((LongVector) batch.batch().root().field(numbered.columns().size() - 1)).values();
        for (int row = 0; row < batch.rows(); row++) {
            StructVector root = unwritten.batch().root();
            ((LongVector) root.field(0)).add(root.add(root.size()), numbers[row]);
            if (root.size() == ROWS_A_STEP) {
                spill();
            }
        }
        return batch;
    }

    private void spill() {
        writer.write(List.of(unwritten.batch()));
        unwritten.close();
        unwritten = ReservedBatch.empty(NUMBERS, stepMemory);
    }
}
