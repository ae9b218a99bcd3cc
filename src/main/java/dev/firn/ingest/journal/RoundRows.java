package dev.firn.ingest.journal;

import dev.firn.ingest.writer.PendingWrite;
import dev.firn.model.table.UpsertKey;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.RepeatedVector;
import dev.firn.model.vector.RowChanges;
import dev.firn.model.vector.RowChanges.Kind;
import dev.firn.model.vector.StructVector;
import dev.firn.record.decode.RowRecords;
import dev.firn.record.format.ChangeMode;
import dev.firn.runtime.memory.Reservation;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.dedup.CommitRequirements;
import dev.firn.table.dedup.Progress;
import dev.firn.table.dedup.SchemaRequirement;
import dev.firn.table.dedup.StateCondition;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.DataFile;
import org.apache.iceberg.TableMetadata;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/** Many journaled batches as one, in the table's present schema. Rows that the table can no longer take become dead letters. */
final class RoundRows {
    private static final int BATCH_BYTES = 120;
    private static final int KEY_BYTES = 400;
    private static final int FILE_BYTES = 1200;

    /** A dead letter, with the row at which it stands among the changes. */
    private record Letter(DeadLetter letter, int row) {}

    final ColumnBatch rows;
    final RowChanges changes;

    private final TableMetadata table;
    private final Reservation memory;
    private final NavigableMap<Integer, Journal.Sender> sendersByFirstRow = new TreeMap<>();
    private final List<Letter> letters = new ArrayList<>();
    private final List<CommitRequirements.Keyed> keys = new ArrayList<>();
    private final Set<StateCondition> checkedState = new HashSet<>();
    private final List<DataFile> files = new ArrayList<>();

    RoundRows(TableMetadata table, Reservation memory) {
        this.table = table;
        this.memory = memory;
        this.rows = ColumnBatch.empty(table.schema(), memory);
        this.changes = new RowChanges(memory);
    }

    /** Begins a batch whose first row will be this one. */
    void addBatch(int firstRow, Journal.Sender sender) {
        memory.grow(BATCH_BYTES);
        sendersByFirstRow.put(firstRow, sender);
    }

    void addKeys(List<CommitRequirements.Keyed> more) {
        memory.grow((long) KEY_BYTES * more.size());
        keys.addAll(more);
    }

    /** Returns whether the conditions hold. The commit fails if that is no longer the answer by then. */
    boolean require(List<StateCondition> conditions) {
        conditions.forEach(condition -> checkedState.add(StateCondition.of(table, condition.key())));
        return conditions.stream().allMatch(condition -> condition.holdsFor(table));
    }

    /** Makes dead letters of this row and all later ones. */
    void refuseFrom(int firstRow, String reason) {
        for (int row = firstRow; row < rows.rows(); row++) {
            if (changes.kind(row) != Kind.REJECTED) {
                refuse(row, null, reason);
            }
        }
    }

    void addLetter(DeadLetter letter, int row) {
        letters.add(new Letter(letter, row));
    }

    void addFile(DataFile file, int describedBytes) {
        memory.grow(FILE_BYTES + 4L * describedBytes);
        files.add(file);
    }

    /** Checks rows that were decoded for another state of the table. */
    void checkConverted(int from, int to, boolean hasSameKey) {
        boolean isUpsert = UpsertKey.isUpsertMode(table.properties());
        for (int row = from; row < to; row++) {
            Kind kind = changes.kind(row);
            if (kind == Kind.UPSERT) {
                String missing = missingField(rows.root(), table.schema().asStruct(), row);
                if (missing != null) {
                    refuse(
                            row,
                            missing,
                            "Cannot store a record without %s, which became required after it was acknowledged"
                                    .formatted(missing));
                }
            } else if (kind != Kind.REJECTED && !hasSameKey && !(kind == Kind.TRUNCATE && isUpsert)) {
                refuse(row, null, "Cannot apply this change, as the table's key was changed after it was acknowledged");
            }
        }
    }

    /** Makes a dead letter of a row. */
    void refuse(int row, @Nullable String field, String reason) {
        Kind kind = changes.kind(row);
        Map.Entry<Integer, Journal.Sender> batch = Objects.requireNonNull(sendersByFirstRow.floorEntry(row));
        ChangeMode.Operation operation = switch (kind) {
            case PATCH -> ChangeMode.Operation.PATCH;
            case DELETE, TRUNCATE -> ChangeMode.Operation.DELETE;
            case UPSERT, REJECTED -> ChangeMode.DEFAULT.operation();
        };
        DeadLetter letter = new DeadLetter(
                RowRecords.of(rows, row, kind == Kind.PATCH ? changes.given(row) : Set.of(), memory),
                reason,
                field,
                batch.getValue().name() + ", record " + (row - batch.getKey() + 1),
                batch.getValue().receivedAt(),
                new ChangeMode(operation, ChangeMode.Envelope.NONE),
                null,
                RowChanges.NOT_REPLAYED);
        memory.grow(KEY_BYTES);
        addLetter(letter, row);
        changes.setKind(row, Kind.REJECTED);
    }

    /** {@code work} is charged for what the commit needs beside these rows. */
    PendingWrite toWrite(Progress progress, Reservation work) {
        boolean isUpsert = UpsertKey.isUpsertMode(table.properties());
        letters.sort(Comparator.comparingInt(Letter::row));
        for (int letter = 0; isUpsert && letter < letters.size(); letter++) {
            changes.setPlaceOfLetter(letter, letters.get(letter).row());
        }
        ColumnBatch written = isUpsert ? rows : withoutRejected(work);
        PartitionedBatchWriter.reserveEntries(table.spec(), written, work);
        work.grow(isUpsert ? (long) RowChanges.COMMIT_BYTES_PER_ROW * rows.rows() : 0);
        return new PendingWrite(
                        PendingWrite.Purpose.STORE,
                        written,
                        isUpsert ? changes : null,
                        letters.stream().map(Letter::letter).toList(),
                        new CommitRequirements(
                                SchemaRequirement.of(table, true),
                                keys,
                                Stream.concat(checkedState.stream(), Stream.of(progress))
                                        .toList()),
                        memory.bytes() + work.bytes(),
                        false,
                        null)
                .withStagedFiles(files);
    }

    private ColumnBatch withoutRejected(Reservation work) {
        if (IntStream.range(0, rows.rows()).allMatch(row -> changes.kind(row) == Kind.UPSERT)) {
            return rows;
        }
        ColumnBatch kept = ColumnBatch.empty(table.schema(), work);
        IntStream.range(0, rows.rows())
                .filter(row -> changes.kind(row) == Kind.UPSERT)
                .forEach(row -> kept.addRows(rows, row, row + 1));
        return kept;
    }

    /** The name of a required field that is null within one value of a struct, a list or a map. */
    private @Nullable String missingField(ColumnVector vector, Type.NestedType type, int index) {
        int from = vector instanceof RepeatedVector repeated ? repeated.start(index) : index;
        int to = vector instanceof RepeatedVector repeated ? repeated.end(index) : index + 1;
        String missing = null;
        for (int position = 0; position < type.fields().size() && missing == null; position++) {
            Types.NestedField field = type.fields().get(position);
            ColumnVector part = vector instanceof RepeatedVector repeated
                    ? repeated.part(position)
                    : ((StructVector) vector).filled(position);
            for (int slot = from; slot < to && missing == null; slot++) {
                int value = part == null ? -1 : part.indexOf(slot);
                if (part == null || value < 0) {
                    missing = field.isRequired() ? table.schema().findColumnName(field.fieldId()) : null;
                } else if (field.type().isNestedType()) {
                    missing = missingField(part, field.type().asNestedType(), value);
                }
            }
        }
        return missing;
    }
}
