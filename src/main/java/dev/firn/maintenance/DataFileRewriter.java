package dev.firn.maintenance;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.MetadataColumns;
import org.apache.iceberg.MetricsConfig;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.DeleteFilter;
import org.apache.iceberg.data.GenericDataUtil;
import org.apache.iceberg.data.InternalRecordWrapper;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetWriter;
import org.apache.iceberg.deletes.DeleteCounter;
import org.apache.iceberg.formats.FormatModelRegistry;
import org.apache.iceberg.formats.ReadBuilder;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.CloseableIterator;
import org.apache.iceberg.io.DataWriter;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.mapping.NameMappingParser;
import org.apache.iceberg.parquet.Parquet;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.PartitionUtil;
import org.jspecify.annotations.Nullable;

/** Streams the live rows of data files into one Parquet file of the table's current schema, with their lineage. */
final class DataFileRewriter {
    private static final long MAX_ROW_GROUP_BYTES = 32 << 20;
    private static final int ROWS_BETWEEN_PAUSES = 512;

    private final Table table;
    private final FileIO io;
    private final Consumer<String> unreadable;
    private final Runnable pause;
    private final Schema schema;
    private final Map<String, String> writeProperties;

    /**
     * Prepares to copy within one table.
     *
     * @param unreadable is told the location of a file that a merge fails on
     * @param pause is called between small pieces of work
     */
    DataFileRewriter(Table table, FileIO io, Consumer<String> unreadable, Runnable pause) {
        TableMetadata metadata = TaskContext.operations(table).current();
        this.table = table;
        this.io = io;
        this.unreadable = unreadable;
        this.pause = pause;
        this.schema =
                metadata.formatVersion() >= 3 ? MetadataColumns.schemaWithRowLineage(table.schema()) : table.schema();
        this.writeProperties = writeProperties(metadata);
    }

    /** Returns nothing if all rows were deleted. The tasks share a partition. */
    Optional<DataFile> merge(List<FileScanTask> tasks) {
        String location = table.locationProvider().newDataLocation(UUID.randomUUID() + ".parquet");
        long rows = 0;
        DataWriter<Record> writer;
        try {
            writer = Parquet.writeData(io.newOutputFile(location))
                    .schema(schema)
                    .setAll(writeProperties)
                    .metricsConfig(MetricsConfig.forTable(table))
                    .createWriterFunc(GenericParquetWriter::create)
                    .withSpec(tasks.get(0).spec())
                    .withPartition(tasks.get(0).partition())
                    .build();
            try (writer) {
                for (FileScanTask task : tasks) {
                    pause.run();
                    rows += copy(task, writer);
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot write %s: %s".formatted(location, e.getMessage()), e);
        }
        if (rows == 0) {
            io.deleteFile(location);
            return Optional.empty();
        }
        return Optional.of(writer.toDataFile());
    }

    private long copy(FileScanTask task, DataWriter<Record> writer) throws IOException {
        Deletes deletes = new Deletes(task);
        AtomicLong stored = new AtomicLong();
        long written = 0;
        try (CloseableIterable<Record> all = reading(task, () -> open(task, deletes.requiredSchema()));
                CloseableIterator<Record> live = reading(
                        task,
                        () -> deletes.filter(CloseableIterable.transform(all, row -> {
                                    stored.incrementAndGet();
                                    return row;
                                }))
                                .iterator())) {
            Supplier<Optional<Record>> next = () -> live.hasNext() ? Optional.of(live.next()) : Optional.empty();
            for (Optional<Record> row = reading(task, next); row.isPresent(); row = reading(task, next)) {
                // Columns that only the deletes need come last, and the writer does not look at them.
                writer.write(row.get());
                if (++written % ROWS_BETWEEN_PAUSES == 0) {
                    pause.run();
                }
            }
        }
        if (stored.get() != task.file().recordCount()) {
            throw cannotRead(
                    task,
                    new IOException("it holds %d rows instead of %d"
                            .formatted(stored.get(), task.file().recordCount())));
        }
        return written;
    }

    private CloseableIterable<Record> open(FileScanTask task, Schema projection) {
        Map<Integer, ?> constants = new HashMap<>(PartitionUtil.constantsMap(task, GenericDataUtil::internalToGeneric));
        // A constant would hide whether the struct around it is null. Only top-level columns are ever left out of
        // files.
        constants.keySet().removeIf(id -> projection.asStruct().field(id) == null);
        DataFile file = task.file();
        ReadBuilder<Record, ?> reader = FormatModelRegistry.readBuilder(
                file.format(), Record.class, io.newInputFile(file.location(), file.fileSizeInBytes()));
        String mapping = table.properties().get(TableProperties.DEFAULT_NAME_MAPPING);
        if (mapping != null) {
            reader.withNameMapping(NameMappingParser.fromJson(mapping));
        }
        return reader.project(projection).idToConstant(constants).build();
    }

    private <T> T reading(FileScanTask task, Supplier<T> read) {
        try {
            return read.get();
        } catch (RuntimeException e) {
            throw cannotRead(task, new IOException(e.getMessage(), e));
        }
    }

    private UncheckedIOException cannotRead(FileScanTask task, IOException cause) {
        unreadable.accept(task.file().location());
        return new UncheckedIOException(
                "Cannot compact %s, so it is left out for an hour: verify the table (%s)"
                        .formatted(task.file().location(), cause.getMessage()),
                cause);
    }

    private static Map<String, String> writeProperties(TableMetadata table) {
        Map<String, String> properties = new HashMap<>(table.properties());
        properties.putIfAbsent(TableProperties.PARQUET_COMPRESSION, "zstd");
        if ("zstd".equalsIgnoreCase(properties.get(TableProperties.PARQUET_COMPRESSION))) {
            properties.putIfAbsent(TableProperties.PARQUET_COMPRESSION_LEVEL, "1");
        }
        long rowGroupBytes =
                MaintenancePolicy.positive(table, TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES, MAX_ROW_GROUP_BYTES);
        properties.put(
                TableProperties.PARQUET_ROW_GROUP_SIZE_BYTES,
                Long.toString(Math.min(rowGroupBytes, MAX_ROW_GROUP_BYTES)));
        return properties;
    }

    /** An equality delete may name a column that has been dropped since. */
    private Types.@Nullable NestedField fieldOfAnySchema(int id) {
        return Stream.concat(
                        Stream.of(table.schema()),
                        table.schemas().values().stream()
                                .sorted(Comparator.comparingInt(Schema::schemaId)
                                        .reversed()))
                .map(version -> version.findField(id))
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
    }

    private final class Deletes extends DeleteFilter<Record> {
        private final InternalRecordWrapper wrapper;

        Deletes(FileScanTask task) {
            super(
                    task.file().location(),
                    task.deletes(),
                    DataFileRewriter.this::fieldOfAnySchema,
                    schema,
                    new DeleteCounter(),
                    true);
            this.wrapper = new InternalRecordWrapper(requiredSchema().asStruct());
        }

        @Override
        protected StructLike asStructLike(Record row) {
            return wrapper.wrap(row);
        }

        @Override
        protected InputFile getInputFile(String location) {
            return io.newInputFile(location);
        }
    }
}
