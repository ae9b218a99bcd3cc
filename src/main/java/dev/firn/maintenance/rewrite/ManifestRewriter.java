package dev.firn.maintenance.rewrite;

import dev.firn.maintenance.TaskContext;
import dev.firn.table.commit.LongPartitionValues;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.apache.iceberg.ContentFile;
import org.apache.iceberg.FileFormat;
import org.apache.iceberg.InternalData;
import org.apache.iceberg.ManifestContent;
import org.apache.iceberg.ManifestFile;
import org.apache.iceberg.ManifestFiles;
import org.apache.iceberg.ManifestReader;
import org.apache.iceberg.ManifestWriter;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.StructLike;
import org.apache.iceberg.Table;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.TableProperties;
import org.apache.iceberg.data.GenericRecord;
import org.apache.iceberg.io.CloseableGroup;
import org.apache.iceberg.io.CloseableIterable;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.types.Comparators;
import org.apache.iceberg.types.Types;
import org.apache.iceberg.util.BinaryUtil;
import org.apache.iceberg.util.UnicodeUtil;

/**
 * Streams the live entries of manifests into new ones that each hold one range of partitions. Iceberg's own clustering
 * does this inside its commit, where ingestion would wait for it.
 */
record ManifestRewriter(TaskContext context, FileIO io) {
    private static final Schema SNAPSHOT_ID =
            new Schema(Types.NestedField.optional(1, "snapshot_id", Types.LongType.get()));

    private static final int MAX_RANKED_LENGTH = 128;

    /** How many manifests the entries of these are spread over. */
    static long manifestsFor(Table table, List<ManifestFile> manifests, long targetBytes) {
        long bytes = manifests.stream().mapToLong(ManifestFile::length).sum();
        return Math.max(
                Math.min(manifests.size(), (bytes + targetBytes - 1) / targetBytes),
                LongPartitionValues.manifestsFor(table, manifests));
    }

    /** The manifests share their content and partition spec. */
    List<ManifestFile> cluster(List<ManifestFile> manifests, long targetBytes) {
        TableMetadata table = context.metadata();
        PartitionSpec spec = table.spec(manifests.get(0).partitionSpecId());
        Map<String, String> properties = writerProperties(table);
        try {
            return manifests.get(0).content() == ManifestContent.DATA
                    ? copy(
                            manifests,
                            spec,
                            targetBytes,
                            manifest -> ManifestFiles.read(manifest, io, table.specsById()),
                            () -> ManifestFiles.write(table.formatVersion(), spec, newFile(), null, properties))
                    : copy(
                            manifests,
                            spec,
                            targetBytes,
                            manifest -> ManifestFiles.readDeleteManifest(manifest, io, table.specsById()),
                            () -> ManifestFiles.writeDeleteManifest(
                                    table.formatVersion(), spec, newFile(), null, properties));
        } catch (IOException e) {
            throw new UncheckedIOException(
                    "Cannot rewrite manifests of %s: %s".formatted(context.name(), e.getMessage()), e);
        }
    }

    private <F extends ContentFile<F>> List<ManifestFile> copy(
            List<ManifestFile> manifests,
            PartitionSpec spec,
            long targetBytes,
            Function<ManifestFile, ManifestReader<F>> open,
            Supplier<ManifestWriter<F>> create)
            throws IOException {
        long parts = manifestsFor(context.view(), manifests, targetBytes);
        // For each partition, the rank of its next entry among all entries in the order of partitions.
        Map<StructLike, AtomicLong> ranks = new TreeMap<>(Comparators.forType(spec.partitionType()));
        if (parts > 1) {
            for (ManifestFile manifest : manifests) {
                try (ManifestReader<F> files = open.apply(manifest).select(List.of("partition"))) {
                    files.forEach(
                            file -> ranks.computeIfAbsent(shortened(spec, file.partition()), key -> new AtomicLong())
                                    .incrementAndGet());
                }
            }
        }
        long entries = 0;
        for (AtomicLong rank : ranks.values()) {
            entries += rank.getAndSet(entries);
        }
        Map<Long, ManifestWriter<F>> writers = new TreeMap<>();
        try (CloseableGroup group = new CloseableGroup()) {
            for (ManifestFile manifest : manifests) {
                long[] snapshotIds = snapshotIds(manifest);
                try (ManifestReader<F> files = open.apply(manifest)) {
                    for (F file : files) {
                        context.throttle().pause();
                        AtomicLong rank = parts > 1 ? ranks.get(shortened(spec, file.partition())) : null;
                        long part = rank == null ? 0 : rank.getAndIncrement() * parts / entries;
                        writers.computeIfAbsent(part, key -> closedBy(group, create.get()))
                                .existing(
                                        file,
                                        snapshotIds[Math.toIntExact(file.pos())],
                                        file.dataSequenceNumber(),
                                        file.fileSequenceNumber());
                    }
                }
            }
        }
        return writers.values().stream().map(ManifestWriter::toManifestFile).toList();
    }

    /**
     * Cuts long partition values short, as clustering holds all partitions in memory and needs only their rough order.
     */
    private static StructLike shortened(PartitionSpec spec, StructLike partition) {
        StructLike shortened = GenericRecord.create(spec.partitionType());
        for (int position = 0; position < shortened.size(); position++) {
            Object value = partition.get(position, Object.class);
            if (value instanceof CharSequence text) {
                value = UnicodeUtil.truncateString(text.toString(), MAX_RANKED_LENGTH);
            } else if (value instanceof ByteBuffer bytes) {
                value = BinaryUtil.truncateBinary(bytes, MAX_RANKED_LENGTH);
            }
            shortened.set(position, value);
        }
        return shortened;
    }

    /** The snapshot that added each entry, by position. Iceberg's public reader gives all of an entry but this. */
    private long[] snapshotIds(ManifestFile manifest) throws IOException {
        LongStream.Builder ids = LongStream.builder();
        try (CloseableIterable<StructLike> entries = InternalData.read(FileFormat.AVRO, io.newInputFile(manifest))
                .project(SNAPSHOT_ID)
                .build()) {
            entries.forEach(
                    entry -> ids.add(Objects.requireNonNullElse(entry.get(0, Long.class), manifest.snapshotId())));
        }
        return ids.build().toArray();
    }

    private OutputFile newFile() {
        return io.newOutputFile(context.newMetadataLocation(UUID.randomUUID() + "-m0.avro"));
    }

    private static <T extends Closeable> T closedBy(CloseableGroup group, T writer) {
        group.addCloseable(writer);
        return writer;
    }

    private static Map<String, String> writerProperties(TableMetadata table) {
        Map<String, String> properties = new HashMap<>();
        properties.put(
                TableProperties.AVRO_COMPRESSION,
                table.property(TableProperties.MANIFEST_COMPRESSION, TableProperties.MANIFEST_COMPRESSION_DEFAULT));
        Optional.ofNullable(table.properties().get(TableProperties.MANIFEST_COMPRESSION_LEVEL))
                .ifPresent(level -> properties.put(TableProperties.AVRO_COMPRESSION_LEVEL, level));
        return properties;
    }
}
