package dev.firn.record.format.parquet;

import dev.firn.model.vector.ReservedBatch;
import dev.firn.record.format.BoundedBuffer;
import dev.firn.record.format.EncodingBuffer;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordReader;
import dev.firn.record.format.avro.AvroInput;
import dev.firn.record.format.avro.CompiledAvroSchema;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.MemoryPlan.OfBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.storage.parquet.reader.InvalidParquetException;
import dev.firn.storage.parquet.reader.PageSizes;
import dev.firn.storage.parquet.reader.ParquetFooter;
import dev.firn.storage.parquet.reader.ParquetReader;
import java.util.Arrays;
import java.util.function.Function;
import org.apache.iceberg.inmemory.InMemoryInputFile;
import org.apache.iceberg.io.InputFile;

/**
 * The rows of a Parquet file. A row has no bytes of its own, so each is encoded as an Avro record, and that is read. A
 * bad row is kept as that record, whose replay thus gives what the row gave.
 *
 * <p>The file's pages together obey the decoded size limit, and so do its records, which a dictionary may make far larger.
 */
public final class ParquetRecordReader implements RecordReader {
    private static final int BATCH_BYTES = 8 << 20;

    private final Payload message;
    private final Tape tape;
    private final ParquetReader.OpenFile file;
    private final RowEncoder encoder;
    private final CompiledAvroSchema schema;
    private final EncodingBuffer record;
    private final long batchBytes;
    private ReservedBatch batch;
    private int nextInBatch;
    private long nextRow;

    /**
     * Reads the footer and the page headers.
     *
     * @param memory holds all that the reader has, so that there is nothing else to close
     * @throws MalformedInputException if the bytes are no whole Parquet file, or no table can hold its schema
     */
    public ParquetRecordReader(
            Payload message,
            Tape tape,
            Function<String, CompiledAvroSchema> schemas,
            Limits limits,
            ScopedReservation memory) {
        this.message = message;
        this.tape = tape;
        long limitBytes = limits.decodedSize().toBytes();
        MemoryBudget budget = MemoryBudget.within(memory);
        // InMemoryInputFile copies the bytes, so charge for that copy.
        memory.grow(message.length());
        InputFile bytes = new InMemoryInputFile(message.bytes());
        try (Reservation footer = budget.reserve()) {
            this.encoder = new RowEncoder(ParquetFooter.read(bytes, footer).schema(), limits.depth());
            this.schema = schemas.apply(encoder.avroSchema());
            this.file = new ParquetReader(encoder.storedSchema(), null, budget).openAsStored(bytes);
            PageSizes pages = file.pageSizes(limitBytes);
            if (pages.expandedBytes() > limitBytes) {
                throw BoundedBuffer.tooLarge();
            }
            memory.grow(pages.bufferBytes());
        } catch (InvalidParquetException e) {
            throw invalid(e);
        }
        this.record = new EncodingBuffer(limitBytes, memory);
        this.batchBytes = Math.min(BATCH_BYTES, OfBudget.PARQUET_BODY_STEP.of(budget));
        this.batch = ReservedBatch.empty(encoder.storedSchema(), budget);
    }

    @Override
    public boolean next() {
        if (nextRow == file.rows()) {
            return false;
        }
        if (nextInBatch == batch.rows()) {
            batch.close();
            try {
                batch = file.read(nextRow, file.rows(), batchBytes);
            } catch (InvalidParquetException e) {
                throw invalid(e);
            }
            nextInBatch = 0;
        }
        record.clear();
        encoder.write(batch.batch(), nextInBatch++, record);
        nextRow++;
        schema.read(new AvroInput(record.array(), 0, record.size()), tape);
        return true;
    }

    @Override
    public int rawLength() {
        return record.size();
    }

    @Override
    public Payload raw() {
        return new Payload(
                InputFormat.AVRO_RECORD,
                Arrays.copyOf(record.array(), record.size()),
                schema.text(),
                message.extraFields());
    }

    static MalformedInputException invalid(InvalidParquetException cause) {
        return new MalformedInputException(
                "Invalid Parquet file: " + cause.getMessage() + ". Send a whole file that is not encrypted");
    }
}
