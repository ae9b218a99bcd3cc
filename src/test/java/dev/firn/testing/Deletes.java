package dev.firn.testing;

import dev.firn.table.scan.PositionDeleteReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableUtil;
import org.apache.iceberg.data.GenericFileWriterFactory;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.deletes.BaseDVFileWriter;
import org.apache.iceberg.deletes.EqualityDeleteWriter;
import org.apache.iceberg.deletes.PositionDelete;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.deletes.PositionDeleteWriter;
import org.apache.iceberg.encryption.EncryptedOutputFile;
import org.apache.iceberg.io.OutputFileFactory;

/** Deletes rows as another engine would. */
public final class Deletes {
    private Deletes() {}

    /** Deletes one row: with a deletion vector in v3, and a position delete file before. */
    public static void position(Table table, DataFile file, long position) {
        try {
            DeleteFile deletes;
            if (TableUtil.formatVersion(table) >= 3) {
                PositionDeleteIndex positions = PositionDeleteReader.newIndex();
                positions.delete(position);
                deletes = inOnePuffinFile(table, Map.of(file, positions)).get(0);
            } else {
                PositionDeleteWriter<Record> writer = new GenericFileWriterFactory.Builder(table)
                        .build()
                        .newPositionDeleteWriter(newFile(table), table.spec(), file.partition());
                try (writer) {
                    writer.write(PositionDelete.<Record>create().set(file.location(), position));
                }
                deletes = writer.toDeleteFile();
            }
            table.newRowDelta()
                    .addDeletes(deletes)
                    .validateFromSnapshot(table.currentSnapshot().snapshotId())
                    .commit();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Deletes rows with an equality delete file. */
    public static void where(Table table, String column, Object value) {
        where(table, null, column, value);
    }

    /** The same within one partition. */
    public static void where(Table table, StructLike partition, String column, Object value) {
        Schema key = table.schema().select(column);
        EqualityDeleteWriter<Record> writer = new GenericFileWriterFactory.Builder(table)
                .equalityFieldIds(new int[] {key.findField(column).fieldId()})
                .equalityDeleteRowSchema(key)
                .build()
                .newEqualityDeleteWriter(newFile(table), table.spec(), partition);
        try (writer) {
            writer.write(GenericRecord.create(key).copy(column, value));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        table.newRowDelta().addDeletes(writer.toDeleteFile()).commit();
    }

    /** Writes vectors that share a file, as Spark does. */
    public static List<DeleteFile> inOnePuffinFile(Table table, Map<DataFile, PositionDeleteIndex> vectors) {
        BaseDVFileWriter writer = new BaseDVFileWriter(
                OutputFileFactory.builderFor(table, 0, 0)
                        .format(FileFormat.PUFFIN)
                        .build(),
                location -> null);
        try (writer) {
            vectors.forEach(
                    (file, positions) -> writer.delete(file.location(), positions, table.spec(), file.partition()));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return writer.result().deleteFiles();
    }

    private static EncryptedOutputFile newFile(Table table) {
        return OutputFileFactory.builderFor(table, 0, 0).build().newOutputFile();
    }
}
