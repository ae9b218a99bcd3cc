package dev.firn.ingest.writer;

import dev.firn.ingest.writer.ForwardedWrites.Sendable;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.SchemaRequirement;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.io.OutputFile;

/**
 * A group on its way to the table's holder. The sender does the heavy work: large appends go as data files. Closing it deletes
 * the files that were written for it, unless the holder has committed them or may have.
 */
final class OutgoingGroup implements AutoCloseable {
    private final OpenTable table;
    private final TableMetadata metadata;
    private final List<Sendable> writes;
    private final List<StagedFiles> stagedEarlier;
    private final List<StagedFiles> stagedHere = new ArrayList<>();
    private final PrewrittenFiles scratch;

    private OutgoingGroup(OpenTable table, TableMetadata metadata, List<Sendable> writes, List<StagedFiles> staged) {
        this.table = table;
        this.metadata = metadata;
        this.writes = writes;
        this.stagedEarlier = staged;
        this.scratch = new PrewrittenFiles(table);
    }

    /** Empty if only this replica can commit the group. */
    static Optional<OutgoingGroup> of(CommitGroup group, OpenTable table) {
        TableMetadata metadata = table.refresh();
        Map<SchemaRequirement, Boolean> holds = new HashMap<>();
        List<Sendable> writes = new ArrayList<>();
        for (PendingWrite write : group.writes) {
            List<Progress> plain = new ArrayList<>();
            for (Progress progress : write.requirements.progress()) {
                Optional<List<Progress>> sendable = progress.forHolder(metadata);
                if (sendable.isEmpty()) {
                    return Optional.empty();
                }
                plain.addAll(sendable.get());
            }
            if (write.stagedIn instanceof StagedChanges) {
                return Optional.empty();
            }
            boolean fits =
                    holds.computeIfAbsent(write.requirements.schemaRequirement(), each -> each.holdsFor(metadata))
                            && !(write.stagedIn instanceof StagedFiles files && !files.suit(metadata));
            writes.add(new Sendable(write, fits, plain));
        }
        List<StagedFiles> staged = group.stagedAs(StagedFiles.class).stream()
                .filter(files -> files.suit(metadata))
                .toList();
        return Optional.of(new OutgoingGroup(table, metadata, writes, staged));
    }

    /** Writes and syncs the files that the request names. Call it once. */
    ForwardRequest toRequest(ForwardRequest.Terms terms) throws IOException {
        stageLargeAppends();
        List<StagedFiles> files = allFiles();
        if (sentBytes(files) <= StagedStreams.LARGE_BYTES) {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            ForwardedWrites.write(writes, files, metadata, new DataOutputStream(bytes));
            return new ForwardRequest(terms, null, bytes.toByteArray());
        }
        OutputFile file = StagedStreams.newScratchFile(table.view(metadata), scratch);
        try (DataOutputStream out = StagedStreams.create(file)) {
            ForwardedWrites.write(writes, files, metadata, out);
        }
        scratch.sync();
        return new ForwardRequest(terms, file.location(), new byte[0]);
    }

    /** The data files that the holder may commit. */
    List<PrewrittenFiles> dataFiles() {
        return allFiles().stream().map(StagedFiles::prewritten).toList();
    }

    /** Call this once the stored writes are marked as such. */
    void keepCommittedFiles() {
        stagedHere.stream()
                .filter(files -> files.writes.get(0).turn().isStored())
                .forEach(files -> files.prewritten().keep());
    }

    @Override
    public void close() {
        try (scratch) {
            stagedHere.forEach(files -> files.prewritten().close());
        }
    }

    /** A write with idempotency keys shares no file, as the others could not be committed if it were a duplicate. */
    private void stageLargeAppends() {
        List<PendingWrite> shared = new ArrayList<>();
        for (Sendable sendable : writes) {
            PendingWrite write = sendable.write();
            if (!sendable.fits() || write.stagedIn != null || write.rowChanges().isPresent()) {
                continue;
            }
            if (write.requirements.keys().isEmpty()) {
                shared.add(write);
            } else {
                stageIfLarge(List.of(write));
            }
        }
        stageIfLarge(shared);
    }

    private void stageIfLarge(List<PendingWrite> appends) {
        if (appends.stream().mapToLong(write -> write.bytes).sum() > StagedStreams.LARGE_BYTES) {
            stagedHere.add(StagedFiles.write(appends, table, metadata));
        }
    }

    private List<StagedFiles> allFiles() {
        return Stream.concat(stagedEarlier.stream(), stagedHere.stream()).toList();
    }

    /** An upper bound. */
    private long sentBytes(List<StagedFiles> files) {
        Set<PendingWrite> inFiles = new HashSet<>();
        stagedHere.forEach(some -> inFiles.addAll(some.writes));
        long bytes = files.stream().mapToLong(StagedFiles::keptBytes).sum();
        for (Sendable sendable : writes) {
            PendingWrite write = sendable.write();
            bytes += inFiles.contains(write) && write.deadLetters.isEmpty() ? 0 : write.bytes;
            bytes += (long) ForwardedWrites.REQUIREMENT_BYTES
                    * (1
                            + sendable.progress().size()
                            + write.requirements.keys().size());
        }
        return bytes;
    }
}
