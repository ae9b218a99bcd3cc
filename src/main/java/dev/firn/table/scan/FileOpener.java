package dev.firn.table.scan;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.storage.parquet.reader.InvalidParquetException;
import dev.firn.storage.parquet.reader.ParquetReader;
import java.util.HashMap;
import java.util.Map;
import java.util.function.ObjLongConsumer;
import java.util.function.Supplier;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.mapping.NameMapping;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.parquet.schema.MessageType;
import org.jspecify.annotations.Nullable;

/** Opens a table's data or delete files as one schema, whatever their format. */
final class FileOpener {
    private final FileIO io;
    private final Schema schema;
    private final @Nullable NameMapping mapping;
    private final MemoryBudget budget;
    private final ParquetReader parquet;

    FileOpener(Table table, Schema schema, MemoryBudget budget) {
        String mapped = table.properties().get(TableProperties.DEFAULT_NAME_MAPPING);
        this.io = table.io();
        this.schema = schema;
        this.mapping = mapped == null ? null : NameMappingParser.fromJson(mapped);
        this.budget = budget;
        this.parquet = new ParquetReader(schema, mapping, budget);
    }

    /** The constants are the values, by field id, of top-level fields that the file may lack. */
    RowSource open(ContentFile<?> file, Map<Integer, ?> constants) {
        InputFile input = io.newInputFile(file.location(), file.fileSizeInBytes());
        Supplier<StoredSchema> storedSchema = () -> StoredSchema.ofAvro(input);
        if (file.format() == FileFormat.PARQUET) {
            Map<Integer, ?> columns = new HashMap<>(constants);
            // Only Iceberg's readers work out the lineage themselves.
            columns.keySet().removeIf(MetadataColumns::isMetadataColumn);
            ParquetReader.OpenFile open = checked(file, () -> parquet.open(input, columns));
            if (open.rows() == file.recordCount() && !open.hasShreddedVariant()) {
                return new ParquetRows(file, open);
            }
            open.close();
            MessageType stored = open.storedSchema();
            storedSchema = () -> StoredSchema.of(stored);
            if (open.rows() != file.recordCount()) {
                throw new UnreadableFileException(
                        file.location(),
                        "it holds %d rows instead of %d".formatted(open.rows(), file.recordCount()),
                        null);
            }
        }
        return new RecordRows(file, input, storedSchema, schema, mapping, constants, budget);
    }

    /** Reads a whole file in batches of bounded size. Each is closed after the action, which also gets its position. */
    void forEachBatch(
            ContentFile<?> file, Map<Integer, ?> constants, long maxBytes, ObjLongConsumer<ColumnBatch> action) {
        try (RowSource rows = open(file, constants)) {
            long at = 0;
            while (at < file.recordCount()) {
                try (ReservedBatch batch = rows.read(at, file.recordCount(), maxBytes)) {
                    action.accept(batch.batch(), at);
                    at += batch.rows();
                }
            }
        }
    }

    private static <T> T checked(ContentFile<?> file, Supplier<T> read) {
        try {
            return read.get();
        } catch (InvalidParquetException e) {
            throw new UnreadableFileException(file.location(), String.valueOf(e.getMessage()), e);
        }
    }

    private record ParquetRows(ContentFile<?> file, ParquetReader.OpenFile open) implements RowSource {
        @Override
        public ReservedBatch read(long from, long to, long maxBytes) {
            return checked(file, () -> open.read(from, to, maxBytes));
        }

        @Override
        public StoredSchema storedSchema() {
            return StoredSchema.of(open.storedSchema());
        }

        @Override
        public void close() {
            open.close();
        }
    }
}
