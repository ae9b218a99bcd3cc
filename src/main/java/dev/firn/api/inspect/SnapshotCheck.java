package dev.firn.api.inspect;

import dev.firn.model.table.TableName;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.scan.PositionDeleteReader;
import dev.firn.table.scan.UuidBounds;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.DeleteFile;
import org.apache.iceberg.FileContent;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotSummary;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.util.PropertyUtil;
import org.jspecify.annotations.Nullable;

/** Checks every file of a table's current snapshot and state. It carries on past damage, and stops at a read error. */
final class SnapshotCheck {
    private static final int MAX_PROBLEMS = 100;
    private static final String MISSING = "it does not exist";

    private interface Check {
        void run(InputFile file) throws IOException;
    }

    private final TableMetadata table;
    private final CheckedFileIO io;
    private final List<Verification.Problem> problems = new ArrayList<>();
    private final MemoryBudget budget;
    private final Set<String> puffinFiles = new HashSet<>();
    private final Set<String> filesWithVectors = new HashSet<>();
    private @Nullable UuidBounds uuidBounds;
    private long checked;
    private long damaged;

    private SnapshotCheck(TableMetadata table, FileIO io, MemoryBudget budget) {
        this.budget = budget;
        this.table = table;
        this.io = new CheckedFileIO(io);
    }

    /**
     * Whether the files of the current snapshot are intact. Side files are not checked, as the metadata may be an
     * earlier version, whose side files were rightly deleted since.
     */
    static boolean hasIntactSnapshot(TableMetadata table, FileIO io, MemoryBudget budget) {
        SnapshotCheck check = new SnapshotCheck(table, io, budget);
        Optional.ofNullable(table.currentSnapshot()).ifPresent(check::snapshot);
        return check.damaged == 0;
    }

    /**
     * Checks the table as of this metadata.
     *
     * @param stillNeeded is given the side files that are missing, and returns those that the table still needs
     */
    static Verification of(
            TableName name,
            TableMetadata table,
            FileIO io,
            MemoryBudget budget,
            UnaryOperator<List<StateProperties.SideFile>> stillNeeded) {
        SnapshotCheck check = new SnapshotCheck(table, io, budget);
        check.uuidBounds = new UuidBounds(table, check.io, budget);
        check.sideFiles(stillNeeded);
        Snapshot snapshot = table.currentSnapshot();
        if (snapshot != null) {
            check.snapshot(snapshot);
        }
        return new Verification(
                name.toString(),
                check.damaged == 0,
                snapshot == null ? null : Long.toString(snapshot.snapshotId()),
                check.checked,
                check.damaged,
                List.copyOf(check.problems),
                null);
    }

    static String reason(Exception e) {
        return e instanceof NotFoundException ? MISSING : Objects.requireNonNullElse(e.getMessage(), e.toString());
    }

    private void sideFiles(UnaryOperator<List<StateProperties.SideFile>> stillNeeded) {
        List<StateProperties.SideFile> missing = new ArrayList<>();
        for (StateProperties.SideFile listed : StateProperties.sideFiles(table)) {
            check(listed.path(), file -> {
                try {
                    FileCheck.sideFile(file, listed.count(), budget);
                } catch (NotFoundException e) {
                    missing.add(listed);
                }
            });
        }
        if (!missing.isEmpty()) {
            stillNeeded.apply(missing).forEach(listed -> report(listed.path(), MISSING));
        }
    }

    private void snapshot(Snapshot snapshot) {
        String list = snapshot.manifestListLocation();
        if (list == null || check(list, file -> manifestList(file, snapshot))) {
            snapshot.allManifests(io).forEach(manifest -> check(manifest.path(), file -> manifest(file, manifest)));
        }
        table.statisticsFiles().stream()
                .filter(statistics -> statistics.snapshotId() == snapshot.snapshotId())
                .forEach(statistics ->
                        check(statistics.path(), file -> FileCheck.length(file, statistics.fileSizeInBytes())));
        table.partitionStatisticsFiles().stream()
                .filter(statistics -> statistics.snapshotId() == snapshot.snapshotId())
                .forEach(statistics ->
                        check(statistics.path(), file -> FileCheck.length(file, statistics.fileSizeInBytes())));
    }

    /**
     * Checks a manifest list against the snapshot's count of data files. Nothing records a list's length, and one that
     * is cut off right after its header is valid Avro with no entries.
     */
    private void manifestList(InputFile file, Snapshot snapshot) throws IOException {
        FileCheck.blocks(file, budget);
        Map<String, String> summary = Objects.requireNonNullElse(snapshot.summary(), Map.of());
        long dataFiles = PropertyUtil.propertyAsLong(summary, SnapshotSummary.TOTAL_DATA_FILES_PROP, 0);
        FileCheck.require(
                !snapshot.allManifests(io).isEmpty() || dataFiles == 0,
                "it lists no manifest, and the snapshot records %d data files".formatted(dataFiles));
    }

    private void manifest(InputFile file, ManifestFile manifest) throws IOException {
        FileCheck.length(file, manifest.length());
        FileCheck.blocks(file, budget);
        try (ManifestReader<? extends ContentFile<?>> entries = manifest.content() == ManifestContent.DATA
                ? ManifestFiles.read(manifest, io, table.specsById())
                : ManifestFiles.readDeleteManifest(manifest, io, table.specsById())) {
            for (ContentFile<?> entry : entries) {
                check(entry.location(), content -> {
                    if (entry.format() != FileFormat.PUFFIN || puffinFiles.add(entry.location())) {
                        FileCheck.content(content, entry, budget);
                    }
                    if (entry.format() == FileFormat.PUFFIN) {
                        vector((DeleteFile) entry);
                    }
                    FileCheck.require(
                            uuidBounds == null
                                    || entry.content() != FileContent.DATA
                                    || !uuidBounds.mislead((DataFile) entry),
                            "its rows are whole, but its bounds on a UUID column hide some from filters: run maintenance, which rewrites it");
                });
            }
        }
    }

    private void vector(DeleteFile vector) throws IOException {
        PositionDeleteReader.readVector(io, vector, budget);
        FileCheck.require(
                filesWithVectors.add(vector.referencedDataFile()),
                "it holds a second deletion vector for %s, which readers refuse: roll the table back"
                        .formatted(vector.referencedDataFile()));
    }

    private boolean check(String location, Check check) {
        checked++;
        try {
            check.run(io.newInputFile(location));
            return true;
        } catch (TooLargeException e) {
            report(
                    location,
                    "it is corrupt or too large to check, as one part of it needs over %d bytes: raise the heap to tell which"
                            .formatted(budget.capacityBytes()));
            return false;
        } catch (IOException | RuntimeException e) {
            io.requireNoReadError();
            report(location, reason(e));
            return false;
        }
    }

    private void report(String location, String reason) {
        if (++damaged <= MAX_PROBLEMS) {
            problems.add(new Verification.Problem(location, reason));
        }
    }
}
