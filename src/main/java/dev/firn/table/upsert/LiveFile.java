package dev.firn.table.upsert;

import dev.firn.table.scan.PositionDeleteReader;
import java.lang.ref.SoftReference;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.BaseFileScanTask;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.PartitionSpecParser;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.Table;
import org.apache.iceberg.deletes.PositionDeleteIndex;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.ResidualEvaluator;
import org.jspecify.annotations.Nullable;

/** A data file of the snapshot that {@link LiveFiles} has last followed, with the delete files that apply to it. */
final class LiveFile {
    /** The positions that some delete files name together. */
    private record Loaded(Set<String> deleteFiles, PositionDeleteIndex positions) {}

    private ListedFile<DataFile> file;
    private List<ListedFile<DeleteFile>> deletes = List.of();
    // Soft, as there is up to a bit for each row of each upsert table.
    private SoftReference<@Nullable Loaded> loaded = new SoftReference<>(null);

    LiveFile(ListedFile<DataFile> file) {
        this.file = file;
    }

    String location() {
        return file.outline().location();
    }

    long recordCount() {
        return file.outline().recordCount();
    }

    long dataSequenceNumber() {
        return file.outline().dataSequenceNumber();
    }

    /** The whole entry, which may be made for this call. */
    DataFile file() {
        return file.whole();
    }

    /** The same for its delete files. */
    List<DeleteFile> deletes() {
        return deletes.stream().map(ListedFile::whole).toList();
    }

    /** What {@link #file} and {@link #deletes} take of the heap for their partition values. */
    long partitionBytes() {
        return file.movedBytes() * (1 + deletes.size());
    }

    void update(ListedFile<DataFile> entry, List<ListedFile<DeleteFile>> applying) {
        file = entry;
        deletes = applying;
    }

    /** The whole file, deleted rows included. */
    FileScanTask withoutDeletes(Table table) {
        PartitionSpec spec =
                Objects.requireNonNull(table.specs().get(file.outline().specId()));
        return new BaseFileScanTask(
                file(),
                new DeleteFile[0],
                SchemaParser.toJson(spec.schema()),
                PartitionSpecParser.toJson(spec),
                ResidualEvaluator.unpartitioned(Expressions.alwaysTrue()));
    }

    /** The positions of its deleted rows. It reads only the delete files that it has not read before. */
    PositionDeleteIndex deletedPositions(PositionDeleteReader reader) {
        Loaded known = loaded.get();
        List<DeleteFile> applying = deletes.stream().map(ListedFile::outline).toList();
        Set<String> wanted = idsOf(applying);
        if (known == null || !wanted.containsAll(known.deleteFiles())) {
            known = new Loaded(Set.of(), PositionDeleteReader.newIndex());
        }
        forgetPositions();
        for (DeleteFile deleteFile : applying) {
            if (!known.deleteFiles().contains(idOf(deleteFile))) {
                reader.addTo(known.positions(), file.outline(), deleteFile);
            }
        }
        rememberPositions(applying, known.positions());
        return known.positions();
    }

    /**
     * Must be called before the positions that {@link #deletedPositions} returned are changed, as they are also the
     * cached ones.
     */
    void forgetPositions() {
        loaded.clear();
    }

    /**
     * Caches the positions that these delete files name, so that the files need not be read. That stays true even if
     * their commit fails.
     */
    void rememberPositions(List<DeleteFile> deleteFiles, PositionDeleteIndex positions) {
        loaded = new SoftReference<>(new Loaded(idsOf(deleteFiles), positions));
    }

    private static Set<String> idsOf(List<DeleteFile> deleteFiles) {
        return deleteFiles.stream().map(LiveFile::idOf).collect(Collectors.toSet());
    }

    private static String idOf(DeleteFile deleteFile) {
        return deleteFile.location() + "@" + deleteFile.contentOffset();
    }
}
