package dev.firn.ingest;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.IngestResult;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.ingest.writer.PendingWrite;
import dev.firn.ingest.writer.Turn;
import dev.firn.model.schema.FieldRules;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.UpsertKey;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.RowChanges;
import dev.firn.model.vector.SelectedRows;
import dev.firn.record.column.TargetTable;
import dev.firn.record.debezium.SchemaRun;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.decode.DecodeResult;
import dev.firn.record.decode.DecodedChanges;
import dev.firn.record.decode.MalformedMessage;
import dev.firn.record.decode.RecordPlace;
import dev.firn.record.decode.SelectedRecords;
import dev.firn.record.decode.UnorderedTruncateException;
import dev.firn.record.format.BadRecord;
import dev.firn.record.inference.EnvelopeWarning;
import dev.firn.record.inference.EvolvedSchema;
import dev.firn.record.transform.MessageHeaders;
import dev.firn.record.value.Warnings;
import dev.firn.runtime.memory.Reservation;
import dev.firn.storage.parquet.PartitionedBatchWriter;
import dev.firn.table.deadletter.DeadLetter;
import dev.firn.table.deadletter.LetterRedactor;
import dev.firn.table.dedup.CommitRequirements;
import dev.firn.table.dedup.SchemaRequirement;
import dev.firn.table.dedup.ValidationResult;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.types.Type;
import org.jspecify.annotations.Nullable;

/** A source batch, less its duplicates, as decoded for one state of its table. */
final class DecodedBatch {
    private static final int DEAD_LETTER_BYTES = 200;
    private static final long DETACHED_LETTER_BYTES = 600;
    // On its way to the dead-letter table, one payload at a time passes through Avro's and Parquet's buffers.
    private static final int COPIES_IN_DELIVERY = 4;

    private final PendingWrite.Purpose purpose;
    private final SourceBatch source;
    private final BitSet included;
    private final @Nullable DecodedChanges changes;
    private final TargetTable target;
    private final ColumnBatch rows;
    private final int[] accepted;
    private final DecodeResult decoded;
    private final long bytes;
    private final List<BadRecord> badRecords;
    // One for each bad record.
    private final List<DeadLetter> letters;

    /** Decodes the messages whose indexes are set. The refused records are bad ones, for these reasons. */
    DecodedBatch(
            PendingWrite.Purpose purpose,
            SourceBatch source,
            BitSet wanted,
            Map<RecordPlace, String> refused,
            TargetTable target,
            BatchDecoder decoder,
            Reservation memory) {
        this.purpose = purpose;
        this.source = source;
        this.included = UpsertKey.isUpsertMode(target.properties()) ? wanted : withoutTombstones(source, wanted);
        this.target = target;

        BitSet skipped = (BitSet) included.clone();
        skipped.flip(0, source.size());
        source.messages().rejections().keySet().forEach(skipped::set);
        TargetTable table = source.errorPolicy() == ErrorPolicy.REJECT ? target.asStrict() : target;
        if (source.messages().lacksHeaders() && MessageHeaders.mayBeReadBy(target.properties())) {
            throw new BatchRejectedException(
                    BatchRejectedException.Cause.MESSAGES_NEEDED,
                    "Cannot transform messages that were read before %s needed their headers"
                            .formatted(source.table()));
        }
        try {
            this.decoded = switch (purpose) {
                case STORE -> decoder.decode(table, source, skipped, refused, memory);
                case TRY_OUT -> decoder.decodeForTrial(table, source, skipped, refused, memory);
            };
        } catch (UnorderedTruncateException e) {
            throw new BatchRejectedException(
                    BatchRejectedException.Cause.UNORDERED_TRUNCATE,
                    source.origin().explainUnorderedTruncate(source, e.index()));
        }
        this.rows = decoded.batch();
        this.changes = decoded.changes();
        this.accepted = decoded.accepted();
        memory.grow((long) DEAD_LETTER_BYTES * decoded.badRecords().size());
        this.badRecords = new ArrayList<>(decoded.badRecords());
        for (MalformedMessage malformed : decoded.malformed()) {
            String reason = malformed.reason();
            if (source.errorPolicy() != ErrorPolicy.DEAD_LETTER) {
                throw new BatchRejectedException(BatchRejectedException.Cause.MALFORMED, reason);
            }
            rejectWhole(malformed.message(), reason);
        }

        source.messages().rejections().forEach(this::rejectWhole);
        badRecords.sort(Comparator.comparingInt(BadRecord::message).thenComparingInt(BadRecord::record));
        this.letters = new ArrayList<>(badRecords.stream()
                .map(bad -> source.deadLetter(bad, changes != null))
                .toList());
        if (!letters.isEmpty() && FieldRules.masksAny(target.properties())) {
            redactLetters(decoder, memory);
        }
        memory.grow(COPIES_IN_DELIVERY
                * badRecords.stream()
                        .filter(bad -> !isRejectedBySource(bad))
                        .mapToLong(bad -> bad.raw().length())
                        .max()
                        .orElse(0));
        if (changes != null) {
            tieLettersToRows(changes);
        }
        this.bytes = memory.bytes();
    }

    private static BitSet withoutTombstones(SourceBatch source, BitSet messages) {
        BitSet others = (BitSet) messages.clone();
        messages.stream().filter(source.messages()::isTombstone).forEach(others::clear);
        return others;
    }

    /** Applies the table's masks to the dead letters. A replayed one that is too large stays as it is, as it is stored already. */
    private void redactLetters(BatchDecoder decoder, Reservation memory) {
        try (LetterRedactor redactor = new LetterRedactor(target, decoder, memory)) {
            for (int index = 0; index < letters.size(); index++) {
                BadRecord bad = badRecords.get(index);
                DeadLetter letter = letters.get(index);
                if (!isRejectedBySource(bad)) {
                    letter = redactor.redact(letter);
                } else if (!source.origin().isReplay()) {
                    letter = redactor.withoutBytes(letter, letter.reason());
                }
                letters.set(index, letter);
                badRecords.set(
                        index, new BadRecord(bad.message(), bad.record(), bad.field(), letter.reason(), letter.raw()));
            }
        }
    }

    private boolean isRejectedBySource(BadRecord bad) {
        return source.messages().rejections().containsKey(bad.message());
    }

    private void tieLettersToRows(DecodedChanges changed) {
        for (int letter = 0; letter < badRecords.size(); letter++) {
            BadRecord bad = badRecords.get(letter);
            changed.changes().setPlaceOfLetter(letter, changed.rowOf(bad.message(), bad.record()));
        }
    }

    boolean isForUpsertTable() {
        return changes != null;
    }

    /** Whether the table's rows may yet make bad records of some of these. */
    boolean mayBeRefused() {
        return changes != null && changes.changes().mayBeRefused();
    }

    PendingWrite.Purpose purpose() {
        return purpose;
    }

    /** The record that a row of an upsert table came from. */
    RecordPlace placeOf(int row) {
        return Objects.requireNonNull(changes).placeOf(row);
    }

    /** Whether decoding for another state of the table would give the same rows. */
    boolean isValidFor(TargetTable other) {
        return other.properties().equals(target.properties())
                && other.inferred().containsAll(target.inferred())
                && other.spec().fields().equals(target.spec().fields())
                && (other.schema().sameSchema(target.schema())
                        ? other.lastColumnId() == target.lastColumnId()
                                && other.partitionNames().equals(target.partitionNames())
                        : other.schema().sameSchema(rows.schema()));
    }

    ColumnBatch rows() {
        return rows;
    }

    /** The rows without those that only hold the key of a bad record. */
    SelectedRows goodRows() {
        SelectedRows good = SelectedRows.all(rows);
        for (int row = 0; changes != null && !badRecords.isEmpty() && row < rows.rows(); row++) {
            good.rows().set(row, changes.changes().kind(row) != RowChanges.Kind.REJECTED);
        }
        return good;
    }

    List<DeadLetter> letters() {
        return letters;
    }

    List<SchemaRun> sourceSchemas() {
        return decoded.sourceSchemas();
    }

    EvolvedSchema evolved() {
        return decoded.evolved();
    }

    Map<Integer, Type> wantedTypes() {
        return decoded.wantedTypes();
    }

    /** Whether its commit needs the messages: for dead letters, or to refuse rows of an upsert table. */
    boolean needsMessages() {
        return !badRecords.isEmpty() || mayBeRefused() || purpose != PendingWrite.Purpose.STORE;
    }

    /** What stays of the memory once the rows are staged. */
    long bytesWhenStaged(long commitBytes) {
        return (changes == null ? 0 : commitBytes + changes.changes().bytes()) + detachedLetterBytes();
    }

    /** What the batch held when it was decoded. */
    long bytes() {
        return bytes;
    }

    /** The memory that the dead letters need once they are {@linkplain #detachLetters detached}, and for their delivery. */
    long detachedLetterBytes() {
        LongSummaryStatistics sizes = letters.stream()
                .mapToLong(letter -> DETACHED_LETTER_BYTES
                        + letter.raw().length()
                        + letter.reason().length())
                .summaryStatistics();
        return letters.isEmpty() ? 0 : sizes.getSum() + COPIES_IN_DELIVERY * sizes.getMax();
    }

    /** Gives the dead letters, which the write shares, arrays of their own, so that they do not keep all messages in the heap. */
    void detachLetters() {
        letters.replaceAll(letter -> new DeadLetter(
                letter.raw().detached(),
                letter.reason(),
                letter.field(),
                letter.origin(),
                letter.receivedAt(),
                letter.mode(),
                letter.key() == null ? null : letter.key().detached(),
                letter.arrival()));
    }

    boolean hasNoRecords() {
        return rows.rows() == 0 && badRecords.isEmpty();
    }

    boolean isRejected() {
        return source.errorPolicy() == ErrorPolicy.REJECT && !badRecords.isEmpty();
    }

    BatchRejectedException rejection() {
        BadRecord first = badRecords.get(0);
        return new BatchRejectedException(
                BatchRejectedException.Cause.BAD_RECORDS,
                "Cannot store %d of the records, so with on-error=reject none was stored. Record %d: %s"
                        .formatted(badRecords.size(), first.record(), first.reason()),
                IngestResult.firstErrors(badRecords));
    }

    PendingWrite toWrite(
            SchemaRequirement schema, PartitionSpec spec, boolean mayLinger, @Nullable Turn after, Reservation memory) {
        PartitionedBatchWriter.reserveEntries(spec, rows, memory);
        memory.grow(changes == null ? 0 : (long) RowChanges.COMMIT_BYTES_PER_ROW * rows.rows());
        int[] rejected = new int[accepted.length];
        badRecords.forEach(bad -> rejected[bad.message()]++);
        List<CommitRequirements.Keyed> keys = source.idempotencyKeys().entrySet().stream()
                .filter(key -> included.get(key.getKey()))
                .map(key ->
                        new CommitRequirements.Keyed(key.getValue(), accepted[key.getKey()], rejected[key.getKey()]))
                .toList();
        return new PendingWrite(
                purpose,
                rows,
                changes == null ? null : changes.changes(),
                letters,
                new CommitRequirements(schema, keys, source.progress()),
                memory.bytes(),
                mayLinger && purpose == PendingWrite.Purpose.STORE,
                after);
    }

    /** The answer to the batch, for which the table was given these schemas. */
    IngestResult stored(ValidationResult.Accepted outcome, List<EvolvedSchema> committed, boolean isCommitted) {
        int records = Arrays.stream(accepted).sum();
        return new IngestResult(
                records,
                badRecords.size(),
                false,
                records == 0 || outcome.snapshotId() == 0 ? null : outcome.snapshotId(),
                IngestResult.firstErrors(badRecords),
                decoded.rescued(),
                outcome.deleted(),
                outcome.superseded(),
                decoded.filtered(),
                committed.stream()
                        .flatMap(schema -> schema.addedColumns().stream())
                        .distinct()
                        .toList(),
                Stream.of(
                                envelopeWarning().stream(),
                                committed.stream().flatMap(schema -> schema.warnings().stream()),
                                decoded.warnings().stream())
                        .flatMap(warnings -> warnings)
                        .distinct()
                        .limit(Warnings.MAX)
                        .toList(),
                isCommitted);
    }

    private Optional<String> envelopeWarning() {
        return target.lastColumnId() == 0 && !target.properties().containsKey(FirnTableProperties.UNWRAP)
                ? EnvelopeWarning.of(rows)
                : Optional.empty();
    }

    /** How many records one message holds. */
    long recordsIn(int message) {
        return accepted[message]
                + badRecords.stream().filter(bad -> bad.message() == message).count();
    }

    private void rejectWhole(int message, String reason) {
        if (!included.get(message)) {
            return;
        }
        SelectedRecords selection = source.selection(message);
        if (selection == null) {
            badRecords.add(new BadRecord(message, 1, null, reason, source.payload(message)));
        }
        for (int index = 0; selection != null && index < selection.size(); index++) {
            badRecords.add(new BadRecord(message, selection.number(index), null, reason, selection.get(index)));
        }
    }
}
