package dev.firn.record.format.parquet;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.vector.ReservedBatch;
import dev.firn.record.format.EncodingBuffer;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.piece.PieceSizes;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.storage.parquet.reader.InvalidParquetException;
import dev.firn.storage.parquet.reader.ParquetFooter;
import dev.firn.storage.parquet.reader.ParquetReader;
import org.apache.avro.file.DataFileConstants;
import org.apache.iceberg.io.InputFile;
import org.jspecify.annotations.Nullable;

/**
 * Reads a Parquet file of any size as Avro containers of a few rows each. A {@link ParquetRecordReader} turns a request's rows
 * into the same Avro records, so both give the same values.
 */
public final class ParquetCutter implements AutoCloseable {
    private static final int STEP_BYTES = 8 << 20;
    private static final byte[] MARKER = new byte[DataFileConstants.SYNC_SIZE];

    /** The rows before {@code end}, as an Avro container. */
    public record Rows(Payload container, long end) {}

    private final PieceSizes sizes;
    private final RowEncoder encoder;
    private final ParquetReader.OpenFile file;
    private final byte[] schema;
    private final long stepBytes;
    private @Nullable ReservedBatch batch;
    private long batchStart;

    /**
     * Reads the footer.
     *
     * @throws MalformedInputException if the file has none, or no table can hold its schema
     */
    public ParquetCutter(InputFile input, PieceSizes sizes, Limits limits, MemoryBudget budget) {
        this.sizes = sizes;
        try (Reservation footer = budget.reserve()) {
            this.encoder = new RowEncoder(ParquetFooter.read(input, footer).schema(), limits.depth());
            this.schema = encoder.avroSchema().getBytes(UTF_8);
            this.file = new ParquetReader(encoder.storedSchema(), null, budget).openAsStored(input);
        } catch (InvalidParquetException e) {
            throw ParquetRecordReader.invalid(e);
        }
        this.stepBytes = Math.min(STEP_BYTES, OfBudget.PARQUET_BODY_STEP.of(budget));
    }

    public long rows() {
        return file.rows();
    }

    /**
     * Reads a piece that begins with this row, counted from 0.
     *
     * @throws BudgetFullException if the memory is not free now. The same call may then be made again
     */
    public Rows read(long from) {
        EncodingBuffer records = buffer();
        long row = from;
        for (; row < file.rows() && records.size() < sizes.pieceBytes(); row++) {
            ReservedBatch rows =
                    batch != null && row >= batchStart && row < batchStart + batch.rows() ? batch : load(row);
            encoder.write(rows.batch(), (int) (row - batchStart), records);
        }
        EncodingBuffer head = buffer();
        head.put(DataFileConstants.MAGIC, 0, DataFileConstants.MAGIC.length);
        putLong(head, 1);
        putSized(head, DataFileConstants.SCHEMA.getBytes(UTF_8));
        putSized(head, schema);
        putLong(head, 0);
        head.put(MARKER, 0, MARKER.length);
        putLong(head, row - from);
        putLong(head, records.size());
        // The block ends with the marker, which is all zeros.
        byte[] container = new byte[head.size() + records.size() + MARKER.length];
        System.arraycopy(head.array(), 0, container, 0, head.size());
        System.arraycopy(records.array(), 0, container, head.size(), records.size());
        return new Rows(Payload.of(InputFormat.AVRO, container), row);
    }

    @Override
    public void close() {
        release();
        file.close();
    }

    private ReservedBatch load(long row) {
        release();
        try {
            batch = file.read(row, file.rows(), stepBytes);
        } catch (InvalidParquetException e) {
            throw ParquetRecordReader.invalid(e);
        }
        batchStart = row;
        return batch;
    }

    private void release() {
        if (batch != null) {
            batch.close();
        }
        batch = null;
    }

    private EncodingBuffer buffer() {
        return new EncodingBuffer(
                (long) sizes.pieceBytes() + sizes.recordBytes(), new ScopedReservation(MemoryBudget.unlimited()));
    }

    private static void putSized(EncodingBuffer out, byte[] bytes) {
        putLong(out, bytes.length);
        out.put(bytes, 0, bytes.length);
    }

    /** Avro doubles a number that is not negative. */
    private static void putLong(EncodingBuffer out, long value) {
        out.putVarint(2 * value);
    }
}
