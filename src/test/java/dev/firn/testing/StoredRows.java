package dev.firn.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.data.IcebergGenerics;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.data.parquet.GenericParquetReaders;
import org.apache.iceberg.expressions.Expression;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.parquet.Parquet;

/** Reads rows back with Iceberg's own Parquet reader. */
public final class StoredRows {
    private StoredRows() {}

    /** The rows of the table's current snapshot, in no particular order of files. */
    public static List<Record> of(Table table) {
        return drain(IcebergGenerics.read(table).build());
    }

    /** The rows of the files, in order. */
    public static List<Record> of(FileIO io, Schema schema, List<DataFile> files) {
        return of(io, schema, files, Expressions.alwaysTrue());
    }

    /** The rows of those row groups that the reader cannot rule out for the filter. */
    public static List<Record> of(FileIO io, Schema schema, List<DataFile> files, Expression filter) {
        return files.stream()
                .flatMap(file -> drain(Parquet.read(io.newInputFile(file.location()))
                                .project(schema)
                                .filter(filter)
                                .createReaderFunc(type -> GenericParquetReaders.buildReader(schema, type))
                                .build())
                        .stream())
                .toList();
    }

    private static List<Record> drain(CloseableIterable<Record> rows) {
        try (rows) {
            List<Record> all = new ArrayList<>();
            rows.forEach(all::add);
            return all;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
