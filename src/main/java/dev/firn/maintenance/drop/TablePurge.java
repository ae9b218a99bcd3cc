package dev.firn.maintenance.drop;

import dev.firn.maintenance.SnapshotFiles;
import dev.firn.maintenance.TableFolder;
import dev.firn.maintenance.TableLocationIndex;
import dev.firn.maintenance.TableLocations;
import dev.firn.maintenance.TaskContext;
import dev.firn.maintenance.Throttle;
import dev.firn.maintenance.cleanup.DeletionCandidates;
import dev.firn.maintenance.cleanup.FreedFileList;
import dev.firn.model.table.TableName;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.storage.io.Listings;
import dev.firn.storage.manifest.CutOffException;
import dev.firn.table.commit.OpenTables;
import dev.firn.table.commit.StateProperties;
import dev.firn.table.journal.JournaledRecords;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.DirectoryNotEmptyException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.exceptions.NotFoundException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Deletes the files of a dropped table, inside its own folders only. It first deletes those that the table referred to
 * and no other table does. Other files that are named like a table's are deleted only if there is no sign of a second
 * table in the location. Files that the journal holds for another table always stay.
 */
final class TablePurge {
    private static final Logger LOG = LoggerFactory.getLogger(TablePurge.class);
    private static final int FILES_IN_ONE_PASS = 200_000;
    private static final String PAYLOADS = "dead-letter-payloads/";

    private final Table table;
    private final TableMetadata metadata;
    private final TableLocations locations;
    private final TableFolder folder;
    private final Set<String> payloadFiles;
    private final OpenTables tables;
    private final JournaledRecords journal;
    private final Throttle throttle;

    private DeletionCandidates pass = new DeletionCandidates();

    /**
     * Plans the purge, while the table is still in the catalog.
     *
     * @param payloadFiles gives the names of the files that the table's dead letters refer to
     */
    TablePurge(
            Table table,
            Supplier<Set<String>> payloadFiles,
            OpenTables tables,
            JournaledRecords journal,
            Throttle throttle) {
        this.table = table;
        this.metadata = TaskContext.operations(table).current();
        this.locations = TableLocations.of(metadata);
        this.folder = TableFolder.at(metadata.location(), table.io());
        this.payloadFiles =
                Listings.find(table.io(), root() + PAYLOADS, file -> true).isPresent() ? payloadFiles.get() : Set.of();
        this.tables = tables;
        this.journal = journal;
        this.throttle = throttle;
    }

    String root() {
        return folder.root();
    }

    void run(TableLocationIndex others) {
        Runnable spareUsed = () -> keepUsedBy(others.overlapping(locations));
        Optional<String> current = Optional.ofNullable(metadata.metadataFileLocation());
        delete(this::forEachReferenced, spareUsed);
        // Asked after each listing, as a new table of the same name may have moved in since the drop.
        delete(this::forEachListed, () -> {
            current.ifPresent(pass::keep);
            if (isShared(others)) {
                LOG.warn("Unused files in {} are left, as another table may be there", root());
                pass = new DeletionCandidates();
            }
        });
        // The current metadata file goes last, as no new table is created in a folder that has one. A table whose
        // creation is only staged shows in no catalog, so the passes above would have deleted its files.
        delete(current::ifPresent, spareUsed);
        if (LocalFileIO.isLocal(root()) && !isShared(others)) {
            deleteEmptyDirectories(LocalFileIO.path(root()));
        }
    }

    /** Deletes the files in passes of bounded size. Before each, {@code spare} takes out of it what must stay. */
    private void delete(Consumer<Consumer<String>> files, Runnable spare) {
        files.accept(location -> {
            pass.add(location);
            if (pass.size() == FILES_IN_ONE_PASS) {
                endPass(spare);
            }
        });
        endPass(spare);
    }

    private void endPass(Runnable spare) {
        if (pass.size() > 0) {
            journal.forEachStagedFile(table.io(), locations::contain, pass::keep);
            spare.run();
            pass.deleteWithin(locations, table.io());
            pass = new DeletionCandidates();
        }
    }

    /** Gives each file after those that it lists, so that a pass never deletes what is yet to be read. */
    private void forEachReferenced(Consumer<String> action) {
        Set<String> manifestsRead = new HashSet<>();
        for (Snapshot snapshot : metadata.snapshots()) {
            for (ManifestFile manifest : manifests(snapshot)) {
                if (manifestsRead.add(manifest.path())) {
                    try {
                        SnapshotFiles.forEachFile(table, manifest, action);
                    } catch (NotFoundException | CutOffException e) {
                        LOG.debug("Passing over the damaged manifest {}", manifest.path(), e);
                    }
                    action.accept(manifest.path());
                }
            }
            Optional.ofNullable(snapshot.manifestListLocation()).ifPresent(action);
        }
        FreedFileList.of(metadata).forEach(list -> list.read(table.io(), action));
        SnapshotFiles.statistics(metadata, id -> true).forEach(action);
        StateProperties.sideFiles(metadata).forEach(file -> action.accept(file.path()));
        payloadFiles.forEach(name -> action.accept(root() + PAYLOADS + name));
        metadata.previousFiles().forEach(previous -> action.accept(previous.file()));
    }

    private List<ManifestFile> manifests(Snapshot snapshot) {
        try {
            return SnapshotFiles.manifests(snapshot, table.io());
        } catch (NotFoundException | CutOffException e) {
            LOG.debug("Passing over the damaged snapshot {}", snapshot.snapshotId(), e);
            return List.of();
        }
    }

    private void keepUsedBy(List<TableName> neighbours) {
        for (TableName name : neighbours) {
            tables.refresh(name).ifPresent(neighbour -> {
                Table view = tables.get(name).view(neighbour);
                pass.keepUsedBy(view, throttle);
                FreedFileList.of(neighbour).forEach(list -> list.read(view.io(), pass::keep));
            });
        }
    }

    private void forEachListed(Consumer<String> action) {
        Listings.forEach(table.io(), root(), file -> {
            if (folder.isTableFile(file.location())
                    || file.location().startsWith(root() + PAYLOADS + StateProperties.SIDE_FILE_PREFIX)) {
                action.accept(file.location());
            }
        });
    }

    private boolean isShared(TableLocationIndex others) {
        return !others.overlapping(locations).isEmpty()
                || !others.unlocated().isEmpty()
                || folder.foreignMetadata(metadata, throttle).isPresent();
    }

    /** Empty directories go too, as the names of partitions' directories hold users' values. */
    private static void deleteEmptyDirectories(Path root) {
        try {
            Files.walkFileTree(root, new SimpleFileVisitor<>() {
                @Override
                public FileVisitResult visitFileFailed(Path file, IOException failure) throws IOException {
                    // A commit that has failed because of the drop may be deleting its own files meanwhile.
                    return failure instanceof NoSuchFileException
                            ? FileVisitResult.CONTINUE
                            : super.visitFileFailed(file, failure);
                }

                @Override
                public FileVisitResult postVisitDirectory(Path directory, @Nullable IOException failure)
                        throws IOException {
                    try {
                        Files.deleteIfExists(directory);
                    } catch (DirectoryNotEmptyException e) {
                        LOG.debug("Leaving {}, which holds files that are not the table's", directory);
                    }
                    return FileVisitResult.CONTINUE;
                }
            });
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot delete the directories in " + root, e);
        }
    }
}
