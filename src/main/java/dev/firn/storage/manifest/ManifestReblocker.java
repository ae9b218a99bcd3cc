package dev.firn.storage.manifest;

import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.DistributionSummary;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Tags;
import java.util.List;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.io.PositionOutputStream;
import org.springframework.stereotype.Component;

/**
 * Bounds the Avro blocks of manifests and manifest lists. A block closes with the entry that brings it to the sync
 * interval, so every block but the last reaches the interval, and none would without its last entry.
 */
@Component
public final class ManifestReblocker {
    private static final String SIDE_FILE_PREFIX = "_firn-";

    private final int syncIntervalBytes;
    private final MeterRegistry registry;

    public ManifestReblocker(ManifestSettings settings, MeterRegistry registry) {
        this.syncIntervalBytes = settings.syncIntervalBytes();
        this.registry = registry;
    }

    /** The same file, with bounded blocks if a manifest or manifest list is written to it, and otherwise untouched. */
    public OutputFile bound(OutputFile file, String table) {
        String name = file.location().substring(file.location().lastIndexOf('/') + 1);
        if (!name.endsWith(".avro") || name.startsWith(SIDE_FILE_PREFIX)) {
            return file;
        }
        return new OutputFile() {
            @Override
            public PositionOutputStream create() {
                return reblock(file.create(), table);
            }

            @Override
            public PositionOutputStream createOrOverwrite() {
                return reblock(file.createOrOverwrite(), table);
            }

            @Override
            public String location() {
                return file.location();
            }

            @Override
            public InputFile toInputFile() {
                return file.toInputFile();
            }
        };
    }

    private PositionOutputStream reblock(PositionOutputStream out, String table) {
        return new ReblockingStream(out, syncIntervalBytes, (kind, blocks) -> record(table, kind, blocks));
    }

    private void record(String table, String kind, List<Block> blocks) {
        Tags tags = Tags.of("table", table, "kind", kind);
        Counter.builder("firn.manifest.blocks")
                .description("Avro blocks written")
                .tags(tags)
                .register(registry)
                .increment(blocks.size());
        DistributionSummary entries = DistributionSummary.builder("firn.manifest.block.entries")
                .description("Entries in one Avro block")
                .tags(tags)
                .serviceLevelObjectives(1, 10, 100, 1000)
                .register(registry);
        DistributionSummary encoded = bytes(tags.and("stage", "encoded"));
        DistributionSummary stored = bytes(tags.and("stage", "stored"));
        for (Block block : blocks) {
            entries.record((double) block.entries());
            encoded.record((double) block.encodedBytes());
            stored.record((double) block.storedBytes());
        }
    }

    private DistributionSummary bytes(Tags tags) {
        return DistributionSummary.builder("firn.manifest.block.bytes")
                .description("Size of one Avro block, before (encoded) and after (stored) compression")
                .tags(tags)
                .serviceLevelObjectives(1024, 4096, 16_384, 65_536, 262_144, 1_048_576)
                .register(registry);
    }
}
