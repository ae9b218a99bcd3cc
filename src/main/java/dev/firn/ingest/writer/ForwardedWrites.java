package dev.firn.ingest.writer;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.InferredColumns;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.RowChanges;
import dev.firn.model.vector.RowChangesCodec;
import dev.firn.model.vector.VectorCodec;
import dev.firn.runtime.memory.Reservation;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import dev.firn.table.commit.OpenTable;
import dev.firn.table.commit.PrewrittenFiles;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.deadletter.DeadLetterBytes;
import dev.firn.table.dedup.CommitRequirements;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.SchemaRequirement;
import java.io.DataInput;
import java.io.DataOutput;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.iceberg.ContentFileParser;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.Schema;
import org.apache.iceberg.SchemaParser;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.util.JsonUtil;
import org.jspecify.annotations.Nullable;

/** Writes a group's writes as bytes, from which the table's holder makes the same writes. */
final class ForwardedWrites {
    /** About what one progress or key takes, as bytes and in the holder's heap. */
    static final int REQUIREMENT_BYTES = 300;

    private static final int WRITE_BYTES = 1024;

    /** The state of the table that the sender has checked the writes against. */
    record TableState(String uuid, String schema, int specId, String location, Map<String, String> properties) {
        static TableState of(TableMetadata table) {
            SchemaRequirement schema = SchemaRequirement.of(table, true);
            return new TableState(
                    schema.tableUuid(),
                    SchemaParser.toJson(table.schema()),
                    table.defaultSpecId(),
                    table.location(),
                    schema.inferred().addTo(schema.properties()));
        }

        StagedFiles.WrittenFor in(TableMetadata table) {
            SchemaRequirement requirement = new SchemaRequirement(
                    uuid,
                    SchemaParser.fromJson(schema),
                    Objects.requireNonNull(table.spec(specId)).fields(),
                    FirnTableProperties.forDecoding(properties),
                    InferredColumns.of(properties),
                    true);
            return new StagedFiles.WrittenFor(requirement, specId, location);
        }
    }

    /**
     * One write, apart from its progress, rows and dead letters.
     *
     * @param fits false if the table has changed since it was decoded, so that only its keys matter
     * @param after the index of the write that it follows, {@link #NONE} or {@link #NOT_STORED}
     * @param files the index of the data files that have its rows, or {@link #NONE}
     * @param schema that of its rows, unless it is the same as for the write before
     */
    record Outline(
            PendingWrite.Purpose purpose,
            List<CommitRequirements.Keyed> keys,
            boolean fits,
            int after,
            int files,
            @Nullable String schema,
            boolean hasChanges,
            int letters) {
        static final int NONE = -1;
        static final int NOT_STORED = -2;
    }

    /** A write as it is sent: whether it fits the table, and its progress as plain data. */
    record Sendable(PendingWrite write, boolean fits, List<Progress> progress) {}

    private ForwardedWrites() {}

    /** The rows of the writes that are in {@code files} are left out. Those files suit the table. */
    static void write(List<Sendable> writes, List<StagedFiles> files, TableMetadata table, DataOutput out)
            throws IOException {
        PlainData.write(TableState.of(table), out);
        Map<PendingWrite, Integer> filesOfWrite = new HashMap<>();
        out.writeInt(files.size());
        for (int index = 0; index < files.size(); index++) {
            for (PendingWrite write : files.get(index).writes) {
                filesOfWrite.put(write, index);
            }
            out.writeInt(files.get(index).dataFiles.size());
            for (DataFile file : files.get(index).dataFiles) {
                StagedStreams.writeBytes(
                        ContentFileParser.toJson(file, table.spec()).getBytes(UTF_8), out);
            }
        }

        Map<Turn, Integer> indexes = new HashMap<>();
        Schema lastSchema = new Schema();
        out.writeInt(writes.size());
        for (Sendable sendable : writes) {
            PendingWrite write = sendable.write();
            boolean hasRows = sendable.fits() && !filesOfWrite.containsKey(write);
            boolean hasOtherSchema = hasRows && !write.rows.schema().sameSchema(lastSchema);
            lastSchema = hasOtherSchema ? write.rows.schema() : lastSchema;
            Outline outline = new Outline(
                    write.purpose,
                    write.requirements.keys(),
                    sendable.fits(),
                    write.after == null || write.after.isStored()
                            ? Outline.NONE
                            : indexes.getOrDefault(write.after, Outline.NOT_STORED),
                    filesOfWrite.getOrDefault(write, Outline.NONE),
                    hasOtherSchema ? SchemaParser.toJson(lastSchema) : null,
                    hasRows && write.rowChanges().isPresent(),
                    sendable.fits() ? write.deadLetters.size() : 0);
            indexes.put(write.turn(), indexes.size());
            PlainData.write(outline, out);
            PlainData.writeAll(sendable.progress(), out);
            if (hasRows) {
                VectorCodec.write(write.rows, out);
            }
            if (outline.letters() > 0) {
                StagedStreams.writeBytes(DeadLetterBytes.of(write.deadLetters), out);
            }
            if (outline.hasChanges()) {
                writeChanges(write.changes().changes(), write.rows.rows(), outline.letters(), out);
            }
        }
    }

    /**
     * Makes the writes, and charges {@code memory} for all that their commit needs.
     *
     * @param isAwaited is added to the progress of each
     */
    static List<PendingWrite> read(
            DataInput in, OpenTable table, Progress isAwaited, boolean mayLinger, Reservation memory)
            throws IOException {
        TableMetadata metadata = table.refresh();
        StagedFiles.WrittenFor state = PlainData.read(TableState.class, in).in(metadata);
        List<StagedFiles> files = new ArrayList<>();
        for (int sets = in.readInt(); sets > 0; sets--) {
            // Only the sender deletes its files.
            files.add(new StagedFiles(
                    new ArrayList<>(), readFiles(in, metadata, memory), new PrewrittenFiles(table), state));
        }

        List<PendingWrite> writes = new ArrayList<>();
        Schema schema = new Schema();
        for (int count = in.readInt(); count > 0; count--) {
            long bytesBefore = memory.bytes();
            Outline outline = PlainData.read(Outline.class, in);
            List<Progress> progress = PlainData.readAll(Progress.class, in);
            progress.add(isAwaited);
            memory.grow(WRITE_BYTES
                    + (long) REQUIREMENT_BYTES
                            * (progress.size() + outline.keys().size()));
            schema = outline.schema() == null ? schema : SchemaParser.fromJson(outline.schema());
            ColumnBatch rows = ColumnBatch.empty(schema, memory);
            if (outline.fits() && outline.files() == Outline.NONE) {
                VectorCodec.read(in, rows);
                PartitionedBatchWriter.reserveEntries(metadata.spec(state.specId()), rows, memory);
            }
            List<DeadLetter> letters = outline.letters() == 0
                    ? List.of()
                    : DeadLetterBytes.read(StagedStreams.readBytes(in), outline.letters(), memory);
            RowChanges changes = outline.hasChanges() ? readChanges(in, rows.rows(), letters.size(), memory) : null;
            PendingWrite write = new PendingWrite(
                    outline.purpose(),
                    rows,
                    changes,
                    letters,
                    new CommitRequirements(
                            outline.fits() ? state.schema() : SchemaRequirement.NEVER_MET, outline.keys(), progress),
                    memory.bytes() - bytesBefore,
                    mayLinger,
                    switch (outline.after()) {
                        case Outline.NONE -> null;
                        case Outline.NOT_STORED -> new Turn();
                        default -> writes.get(outline.after()).turn();
                    });
            if (outline.files() != Outline.NONE) {
                write.stagedIn = files.get(outline.files());
                files.get(outline.files()).writes.add(write);
            }
            writes.add(write);
        }
        return writes;
    }

    private static List<DataFile> readFiles(DataInput in, TableMetadata table, Reservation memory) throws IOException {
        List<DataFile> files = new ArrayList<>();
        for (int count = in.readInt(); count > 0; count--) {
            byte[] description = StagedStreams.readBytes(in);
            memory.grow(PartitionedBatchWriter.entryBytes(table.schema()) + description.length);
            files.add(
                    (DataFile) ContentFileParser.fromJson(JsonUtil.mapper().readTree(description), table.specsById()));
        }
        return files;
    }

    private static void writeChanges(RowChanges changes, int rows, int letters, DataOutput out) throws IOException {
        RowChangesCodec.write(changes, rows, out);
        for (int letter = 0; letter < letters; letter++) {
            out.writeInt(changes.placeOfLetter(letter));
        }
        for (int row = 0; row < rows; row++) {
            if (changes.arrival(row) != RowChanges.NOT_REPLAYED) {
                out.writeInt(row);
                out.writeLong(changes.arrival(row));
            }
        }
        out.writeInt(Outline.NONE);
    }

    private static RowChanges readChanges(DataInput in, int rows, int letters, Reservation memory) throws IOException {
        memory.grow((long) RowChanges.COMMIT_BYTES_PER_ROW * rows);
        RowChanges changes = new RowChanges(memory);
        RowChangesCodec.read(in, changes, 0, rows, given -> {});
        for (int letter = 0; letter < letters; letter++) {
            changes.setPlaceOfLetter(letter, in.readInt());
        }
        for (int row = in.readInt(); row != Outline.NONE; row = in.readInt()) {
            changes.setReplayed(row, in.readLong());
        }
        return changes;
    }
}
