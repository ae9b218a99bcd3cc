package dev.firn.api.restcatalog;

import dev.firn.maintenance.TableLocations;
import dev.firn.runtime.text.Excerpts;
import dev.firn.storage.durability.DurabilityService;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.storage.io.Failures;
import dev.firn.storage.manifest.AvroBlocks;
import dev.firn.storage.manifest.BlockLayout;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.LongBinaryOperator;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.MetadataUpdate;
import org.apache.iceberg.Snapshot;
import org.apache.iceberg.SnapshotParser;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.exceptions.NotFoundException;
import org.apache.iceberg.io.FileIO;
import org.jspecify.annotations.Nullable;

/**
 * The files that an engine's commit brings into a table. Firn will read, rewrite and delete them with its own rights, so
 * each must be inside the table's folders, and none is opened before that is known. Engines do not sync what they write to
 * a local volume, so that is done here.
 */
final class EngineFiles {
    private static final long MAX_MANIFEST_LIST_BYTES = 16 << 20;
    private static final long MAX_MANIFEST_BLOCK_BYTES = 32 << 20;
    private static final int MAX_OUTSIDE_FILES = 100_000;
    private static final int FILES_IN_ONE_SYNC = 10_000;
    private static final List<String> PATH_ONLY = List.of("file_path");
    // Finds "." and ".." in a path. Some stores and proxies resolve those and others take them for names, so it is not
    // known where such a path leads.
    private static final Pattern DOT_SEGMENT = Pattern.compile("(^|[/\\\\])\\.\\.?([/\\\\]|$)");

    /**
     * Identifies a manifest that was checked. The length counts too, as Iceberg reads a manifest only as far as the
     * length that the manifest list gives.
     */
    private record Manifest(String path, long length) {
        static Manifest of(ManifestFile manifest) {
            return new Manifest(manifest.path(), manifest.length());
        }
    }

    private final @Nullable TableMetadata base;
    private final TableMetadata next;
    private final FileIO io;
    private final DurabilityService durability;
    private final TableLocations locations;
    private final Set<Manifest> accepted = new HashSet<>();
    private final Set<String> outside = new HashSet<>();
    private final List<Path> unsynced = new ArrayList<>();

    /** For a change from {@code base}, which is null if the table is new. */
    EngineFiles(@Nullable TableMetadata base, TableMetadata next, FileIO io, DurabilityService durability) {
        this.base = base;
        this.next = next;
        this.io = io;
        this.durability = durability;
        // Trust only the locations in the metadata. Do not add the places that the table's data and metadata folders
        // link to, as the engine may have made those links.
        this.locations = TableLocations.of(Stream.of(
                next.location(),
                next.property(TableProperties.WRITE_DATA_LOCATION, next.location()),
                next.property(TableProperties.WRITE_METADATA_LOCATION, next.location())));
    }

    /** Returns once all files that these updates name are known to be the table's, and would survive a power cut. */
    void accept(List<MetadataUpdate> updates) {
        for (MetadataUpdate update : updates) {
            if (update instanceof MetadataUpdate.AddSnapshot add) {
                accept(add.snapshot());
            } else if (update instanceof MetadataUpdate.SetStatistics set) {
                acceptNew(set.statisticsFile().path());
            } else if (update instanceof MetadataUpdate.SetPartitionStatistics set) {
                acceptNew(set.partitionStatisticsFile().path());
            }
        }
        requireOutsideFilesAreOld();
        sync();
    }

    private void accept(Snapshot snapshot) {
        String list = snapshot.manifestListLocation();
        acceptNew(list);
        Snapshot parent = base == null || snapshot.parentId() == null ? null : base.snapshot(snapshot.parentId());
        if (parent != null) {
            manifests(parent).forEach(manifest -> accepted.add(Manifest.of(manifest)));
        }
        requireWhole(list, MAX_MANIFEST_LIST_BYTES, Long::sum);
        for (ManifestFile manifest : read(list, () -> manifests(snapshot))) {
            if (accepted.add(Manifest.of(manifest))) {
                acceptNew(manifest.path());
                requireWhole(manifest.path(), MAX_MANIFEST_BLOCK_BYTES, Math::max);
                read(manifest.path(), () -> forEachFile(manifest, next, this::accept));
            }
        }
    }

    /**
     * Checks a file's Avro blocks before Iceberg reads it. Avro's reader would take a file that is cut off for a
     * shorter one, and would decompress a block of any size.
     *
     * @param held combines the sizes of blocks into what a reader holds at once: their sum, or the largest
     */
    private void requireWhole(String location, long maxBytes, LongBinaryOperator held) {
        AtomicLong bytes = new AtomicLong();
        read(
                location,
                () -> AvroBlocks.forEach(io.newInputFile(location), block -> {
                    if (bytes.accumulateAndGet(block.encodedBytes(), held) > maxBytes) {
                        throw new InvalidRequestException(
                                "Cannot read %s, which takes over %d MB at once: write fewer manifests, or smaller Avro blocks"
                                        .formatted(location, maxBytes >> 20));
                    }
                }));
    }

    private void accept(ContentFile<?> file) {
        if (!isInside(file.location())) {
            outside.add(file.location());
            if (outside.size() > MAX_OUTSIDE_FILES) {
                throw isOutside(file.location());
            }
        } else if (base == null || next.formatVersion() == 1 || !isOlderThanThisCommit(file, base)) {
            acceptNew(file.location());
        }
    }

    private static boolean isOlderThanThisCommit(ContentFile<?> file, TableMetadata base) {
        Long sequence = file.fileSequenceNumber();
        return sequence != null && sequence <= base.lastSequenceNumber();
    }

    private void acceptNew(String location) {
        if (!isInside(location)) {
            throw isOutside(location);
        }
        if (LocalFileIO.isLocal(location)) {
            Path file = LocalFileIO.path(location);
            if (!Files.isRegularFile(file)) {
                throw isMissing(location);
            }
            unsynced.add(file);
            if (unsynced.size() == FILES_IN_ONE_SYNC) {
                sync();
            }
        }
    }

    /**
     * Refuses files outside the table's folders, unless the current snapshot has them already. A table may have
     * imported such files through the catalog behind Firn, and a new manifest may list them again.
     */
    private void requireOutsideFilesAreOld() {
        if (!outside.isEmpty() && base != null && base.currentSnapshot() != null) {
            for (ManifestFile manifest : manifests(base.currentSnapshot())) {
                forEachFile(manifest, base, file -> outside.remove(file.location()));
            }
        }
        if (!outside.isEmpty()) {
            throw isOutside(outside.iterator().next());
        }
    }

    private boolean isInside(String location) {
        try {
            return !DOT_SEGMENT.matcher(location).find() && locations.contain(location);
        } catch (IllegalArgumentException e) {
            return false;
        }
    }

    private void sync() {
        try {
            durability.syncExisting(unsynced);
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
        unsynced.clear();
    }

    /**
     * Reads a snapshot's manifest list through a copy of the snapshot. The original would keep the list in memory for
     * as long as the table's metadata is cached.
     */
    private List<ManifestFile> manifests(Snapshot snapshot) {
        return SnapshotParser.fromJson(SnapshotParser.toJson(snapshot)).allManifests(io);
    }

    private boolean forEachFile(ManifestFile manifest, TableMetadata table, Consumer<ContentFile<?>> action) {
        try (ManifestReader<? extends ContentFile<?>> files = manifest.content() == ManifestContent.DATA
                ? ManifestFiles.read(manifest, io, table.specsById())
                : ManifestFiles.readDeleteManifest(manifest, io, table.specsById())) {
            files.select(PATH_ONLY).forEach(action);
            return true;
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot read " + manifest.path(), e);
        }
    }

    /** Tells a file that is missing or malformed, which is the engine's fault, from a store that fails. */
    private static <T> T read(String location, Supplier<T> reading) {
        try {
            return reading.get();
        } catch (NotFoundException e) {
            throw isMissing(location);
        } catch (RuntimeException e) {
            boolean malformed = e instanceof BlockLayout.DamagedException || !Failures.isOperational(e);
            if (e instanceof InvalidRequestException || !malformed) {
                throw e;
            }
            throw new InvalidRequestException(
                    "Invalid manifest or manifest list %s: write it as Iceberg's specification says"
                            .formatted(location),
                    e);
        }
    }

    private InvalidRequestException isOutside(String location) {
        return new InvalidRequestException("Cannot add %s, which is outside the table's location: write it under %s"
                .formatted(Excerpts.of(location), next.location()));
    }

    private static InvalidRequestException isMissing(String location) {
        return new InvalidRequestException(
                "Cannot find %s: write files to the warehouse that Firn uses, before the commit".formatted(location));
    }
}
