package dev.firn.ingest.relocate;

import dev.firn.ingest.journal.EntryRelocator;
import dev.firn.storage.durability.DurabilityService;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.storage.manifest.ManifestSettings;
import dev.firn.table.catalog.DirectoryMove;
import dev.firn.table.catalog.Relocator;
import dev.firn.table.catalog.SqlDatabase;
import dev.firn.table.journal.JournalSettings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.FileVisitResult;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.SimpleFileVisitor;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableMetadataParser;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.NotFoundException;
import org.jspecify.annotations.Nullable;

/**
 * Relocates a data directory by replacing each file that holds a path with one of the same name. Names, snapshot ids and
 * sequence numbers stay, so tables keep their history, and no second set of files is left to delete.
 *
 * <p>It walks the folders, and not the tables' snapshots. That needs no memory for what has been seen, and it also reaches
 * metadata that is later than the catalog, which a restore may want. Iceberg's RewriteTablePathUtil does not suit: it refuses any
 * path that lacks the old prefix, as those of imported files do, and those that an interrupted run has changed already.
 */
public final class DirectoryRelocator implements Relocator {
    private interface Visit {
        void run(Path path) throws IOException;
    }

    private final DurabilityService durability;
    private final ManifestSettings manifests;
    private final JournalSettings journal;

    public DirectoryRelocator(DurabilityService durability, ManifestSettings manifests, JournalSettings journal) {
        this.durability = durability;
        this.manifests = manifests;
        this.journal = journal;
    }

    @Override
    public void check(DirectoryMove move, Collection<String> metadataFiles, boolean originalExists) throws IOException {
        if (journal.url() != null) {
            throw Relocator.refusal(
                    move,
                    "its journal is in a database of its own, which may name files at the old path. Flush its tables there"
                            + " and stop Firn, then relocate without firn.journal.url");
        }
        Set<Path> roots = roots(move, metadataFiles);
        for (Path former : move.former()) {
            if (roots.stream()
                    .anyMatch(root -> former.startsWith(root)
                            || move.directory().startsWith(former.resolve(root.getFileName())))) {
                throw Relocator.refusal(
                        move,
                        "its warehouse's paths cannot be told from those of %s. Choose another path".formatted(former));
            }
        }
        for (String location : originalExists ? metadataFiles : List.<String>of()) {
            for (String folder : folders(move, location)) {
                if (!move.covers(folder)) {
                    throw Relocator.refusal(
                            move,
                            ("%s lies outside it, and the original would write and delete there too. If the original"
                                            + " will never run again, remove its catalog first")
                                    .formatted(folder));
                }
            }
        }
        walk(
                roots,
                file -> {
                    if (Files.isSymbolicLink(file)) {
                        throw Relocator.refusal(
                                move,
                                "%s is a link, which may lead to the original's files. Put what it leads to in its place"
                                        .formatted(file));
                    }
                },
                folder -> {});
    }

    @Override
    public void relocate(DirectoryMove move, Collection<String> metadataFiles, SqlDatabase database)
            throws IOException {
        Set<Path> roots = roots(move, metadataFiles);
        FileReplacer files = new FileReplacer(durability.io());
        AvroRelocator avro = new AvroRelocator(move, files, manifests.syncIntervalBytes());
        // Manifest lists come after all manifests, as they record their lengths.
        walk(roots, avro::manifest, folder -> {});
        walk(
                roots,
                file -> {
                    avro.list(file);
                    MetadataRelocator.relocate(file, move, files);
                    if (EntryRelocator.isStagedFile(file)) {
                        files.replaceStream(file, (in, out) -> EntryRelocator.relocateFile(in, out, move));
                    }
                },
                durability::makeDurable);
        EntryRelocator.relocateEntries(database, move);
    }

    /** The directory's own folders that hold tables. Usually that is the warehouse alone. */
    private static Set<Path> roots(DirectoryMove move, Collection<String> metadataFiles) {
        Path directory = move.directory();
        return metadataFiles.stream()
                .filter(move::covers)
                .map(location -> directory.resolve(directory
                        .relativize(LocalFileIO.path(move.apply(location)))
                        .getName(0)))
                .collect(Collectors.toSet());
    }

    /** Where the table with this metadata file writes. */
    private List<String> folders(DirectoryMove move, String location) {
        List<String> folders = new ArrayList<>(List.of(location.substring(0, location.lastIndexOf('/'))));
        if (move.covers(location)) {
            try {
                TableMetadata table = TableMetadataParser.read(durability.io(), move.apply(location));
                folders.add(table.location());
                folders.add(table.property(TableProperties.WRITE_DATA_LOCATION, table.location()));
            } catch (NotFoundException | UncheckedIOException | IllegalArgumentException e) {
                // A damaged table must not keep the others from starting, and it writes nothing until it is restored.
                return folders;
            }
        }
        return folders;
    }

    /** Follows no link. A folder is visited after all that it holds. */
    private static void walk(Set<Path> roots, Visit ofFile, Visit ofFolder) throws IOException {
        for (Path root : roots) {
            Files.walkFileTree(root, new SimpleFileVisitor<>() {
                @Override
                public FileVisitResult visitFile(Path file, BasicFileAttributes attributes) throws IOException {
                    ofFile.run(file);
                    return FileVisitResult.CONTINUE;
                }

                @Override
                public FileVisitResult visitFileFailed(Path file, IOException e) throws IOException {
                    // The listing may show a replacement under the name that it had while it was written.
                    return e instanceof NoSuchFileException ? FileVisitResult.CONTINUE : super.visitFileFailed(file, e);
                }

                @Override
                public FileVisitResult postVisitDirectory(Path folder, @Nullable IOException e) throws IOException {
                    if (e != null) {
                        throw e;
                    }
                    ofFolder.run(folder);
                    return FileVisitResult.CONTINUE;
                }
            });
        }
    }
}
