package dev.firn.api.inspect;

import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.TreeSet;
import org.apache.iceberg.BaseFileScanTask;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileScanTask;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.PartitionSpecParser;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.expressions.Expressions;
import org.apache.iceberg.expressions.ResidualEvaluator;
import org.apache.iceberg.types.Comparators;
import org.apache.iceberg.util.ContentFileUtil;
import org.jspecify.annotations.Nullable;

/**
 * A snapshot's data files, newest first, each with its delete files. Iceberg's own scan reads every manifest; this opens
 * one only when it may hold a newer file than those already found.
 */
final class NewestFiles {
    private static final long SEARCHED_MANIFEST_BYTES = 32 << 20;
    private static final int MAX_CANDIDATES = 2000;
    private static final Comparator<DataFile> OLDEST_FIRST = Comparator.<DataFile>comparingLong(NewestFiles::sequence)
            .thenComparingLong(file -> Objects.requireNonNullElse(file.pos(), 0L))
            .thenComparing(DataFile::location);

    private final Table table;
    private final Deque<ManifestFile> unopened;
    private final List<ManifestFile> deleteManifests;
    private final Map<String, List<DeleteFile>> deletesByManifest = new HashMap<>();
    private final NavigableSet<DataFile> candidates = new TreeSet<>(OLDEST_FIRST);
    private long openedBytes;
    private boolean leftSomeOut;

    NewestFiles(Table table, Snapshot snapshot) {
        this.table = table;
        this.deleteManifests = snapshot.deleteManifests(table.io());
        this.unopened = new ArrayDeque<>(snapshot.dataManifests(table.io()).stream()
                .filter(manifest -> manifest.hasAddedFiles() || manifest.hasExistingFiles())
                .sorted(Comparator.comparingLong(ManifestFile::sequenceNumber)
                        .thenComparingLong(ManifestFile::minSequenceNumber)
                        .reversed())
                .toList());
    }

    /** The next older file, or null after the last. */
    @Nullable
    FileScanTask next() throws IOException {
        while (!unopened.isEmpty() && (candidates.isEmpty() || isWorthOpening(unopened.getFirst()))) {
            open(unopened.removeFirst());
        }
        DataFile file = candidates.pollLast();
        if (file == null) {
            return null;
        }
        PartitionSpec spec = specOf(file);
        return new BaseFileScanTask(
                file,
                deletesOf(file).toArray(DeleteFile[]::new),
                SchemaParser.toJson(spec.schema()),
                PartitionSpecParser.toJson(spec),
                ResidualEvaluator.unpartitioned(Expressions.alwaysTrue()));
    }

    /** Whether some older files were dropped from the candidates to bound memory, so that {@link #next} misses them. */
    boolean leftSomeOut() {
        return leftSomeOut;
    }

    // A manifest's sequence number is at least that of its newest file, so a manifest with a lower one than the best
    // candidate can wait. After all manifests are rewritten their numbers rule none out, so the bytes that are searched
    // are bounded too.
    private boolean isWorthOpening(ManifestFile manifest) {
        return manifest.sequenceNumber() > sequence(candidates.last()) && openedBytes < SEARCHED_MANIFEST_BYTES;
    }

    private void open(ManifestFile manifest) throws IOException {
        openedBytes += manifest.length();
        try (ManifestReader<DataFile> files = ManifestFiles.read(manifest, table.io(), table.specs())) {
            for (DataFile file : files) {
                candidates.add(file.copyWithoutStats());
                if (candidates.size() > MAX_CANDIDATES) {
                    candidates.pollFirst();
                    leftSomeOut = true;
                }
            }
        }
    }

    private List<DeleteFile> deletesOf(DataFile file) throws IOException {
        List<DeleteFile> deletes = new ArrayList<>();
        for (ManifestFile manifest : deleteManifests) {
            if (manifest.sequenceNumber() >= sequence(file)) {
                deletesIn(manifest).stream()
                        .filter(delete -> applies(delete, file))
                        .forEach(deletes::add);
            }
        }
        // A deletion vector takes the place of all the file's position deletes.
        if (deletes.stream().anyMatch(ContentFileUtil::isDV)) {
            deletes.removeIf(
                    delete -> delete.content() == FileContent.POSITION_DELETES && !ContentFileUtil.isDV(delete));
        }
        return deletes;
    }

    private List<DeleteFile> deletesIn(ManifestFile manifest) throws IOException {
        List<DeleteFile> deletes = deletesByManifest.get(manifest.path());
        if (deletes == null) {
            deletes = new ArrayList<>();
            try (ManifestReader<DeleteFile> files =
                    ManifestFiles.readDeleteManifest(manifest, table.io(), table.specs())) {
                files.forEach(deletes::add);
            }
            deletesByManifest.put(manifest.path(), deletes);
        }
        return deletes;
    }

    /** The rules of scan planning in Iceberg's table specification. */
    private boolean applies(DeleteFile delete, DataFile file) {
        if (delete.content() == FileContent.EQUALITY_DELETES) {
            return sequence(file) < sequence(delete)
                    && (specOf(delete).isUnpartitioned() || isSamePartition(delete, file));
        }
        String target = ContentFileUtil.referencedDataFileLocation(delete);
        return sequence(file) <= sequence(delete)
                && (target == null ? isSamePartition(delete, file) : target.equals(file.location()));
    }

    private boolean isSamePartition(DeleteFile delete, DataFile file) {
        return delete.specId() == file.specId()
                && Comparators.forType(specOf(file).partitionType()).compare(delete.partition(), file.partition()) == 0;
    }

    private PartitionSpec specOf(ContentFile<?> file) {
        return Objects.requireNonNull(table.specs().get(file.specId()));
    }

    private static long sequence(ContentFile<?> file) {
        return Objects.requireNonNullElse(file.dataSequenceNumber(), 0L);
    }
}
