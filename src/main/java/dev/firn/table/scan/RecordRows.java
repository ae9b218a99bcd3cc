package dev.firn.table.scan;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.IcebergValues;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.function.Supplier;
import org.apache.avro.AvroRuntimeException;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.avro.Avro;
import org.apache.iceberg.avro.InternalReader;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.mapping.NameMapping;
import org.apache.iceberg.parquet.Parquet;
import org.jspecify.annotations.Nullable;

/** Fills vectors through Iceberg's row readers, for what only other engines write: Avro files, and shredded variants. */
final class RecordRows implements RowSource {
    private final ContentFile<?> file;
    private final Supplier<StoredSchema> storedSchema;
    private final Schema schema;
    private final MemoryBudget budget;
    private final Supplier<CloseableIterable<StructLike>> open;
    private CloseableIterable<StructLike> records = CloseableIterable.empty();
    private Iterator<StructLike> next = Collections.emptyIterator();
    private long position = Long.MAX_VALUE;

    RecordRows(
            ContentFile<?> file,
            InputFile input,
            Supplier<StoredSchema> storedSchema,
            Schema schema,
            @Nullable NameMapping mapping,
            Map<Integer, ?> constants,
            MemoryBudget budget) {
        this.file = file;
        this.storedSchema = storedSchema;
        this.schema = schema;
        this.budget = budget;

        this.open = switch (file.format()) {
            case AVRO ->
                () -> Avro.read(input)
                        .project(schema)
                        .withNameMapping(mapping)
                        .createResolvingReader(projected -> avroReader(projected, constants))
                        .build();
            case PARQUET ->
                () -> Parquet.read(input)
                        .project(schema)
                        .withNameMapping(mapping)
                        .createReaderFunc(stored ->
                                org.apache.iceberg.data.parquet.InternalReader.create(schema, stored, constants))
                        .build();
            default ->
                throw new UnreadableFileException(file.location(), "Firn has no reader for " + file.format(), null);
        };
    }

    @Override
    public ReservedBatch read(long from, long to, long maxBytes) {
        Reservation memory = budget.reserve();
        try {
            if (from < position) {
                close();
                records = open.get();
                next = records.iterator();
                position = 0;
            }
            ColumnBatch batch = ColumnBatch.empty(schema, memory);
            // A vector grows by half of its size at a time, so stopping at half of the limit keeps the batch about
            // within it.
            while (position <= from || (position < to && memory.bytes() < maxBytes / 2)) {
                StructLike record = next.next();
                if (position++ >= from) {
                    IcebergValues.add(schema.asStruct(), batch.root(), batch.rows(), record);
                }
            }
            if (position == file.recordCount() && next.hasNext()) {
                throw new NoSuchElementException();
            }
            return new ReservedBatch(batch, memory);
        } catch (NoSuchElementException e) {
            memory.close();
            throw new UnreadableFileException(file.location(), "it does not hold " + file.recordCount() + " rows", e);
        } catch (AvroRuntimeException | IllegalArgumentException | ClassCastException e) {
            memory.close();
            throw new UnreadableFileException(file.location(), String.valueOf(e.getMessage()), e);
        } catch (RuntimeException e) {
            memory.close();
            throw e;
        }
    }

    @Override
    public StoredSchema storedSchema() {
        return storedSchema.get();
    }

    @Override
    public void close() {
        try {
            records.close();
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read " + file.location(), e);
        }
    }

    private static InternalReader<StructLike> avroReader(Schema schema, Map<Integer, ?> constants) {
        InternalReader<StructLike> reader = InternalReader.create(schema);
        reader.setConstants(new HashMap<>(constants));
        return reader;
    }
}
