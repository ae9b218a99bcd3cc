package dev.firn.ingest;

import dev.firn.convert.TargetTable;
import dev.firn.deadletter.DeadLetter;
import dev.firn.decode.BatchDecoder;
import dev.firn.decode.DecodeResult;
import dev.firn.decode.MalformedMessage;
import dev.firn.dedup.CommitRequirements;
import dev.firn.dedup.SchemaRequirement;
import dev.firn.format.BadRecord;
import dev.firn.format.Payload;
import dev.firn.memory.Reservation;
import dev.firn.parquet.PartitionedBatchWriter;
import dev.firn.vector.ColumnBatch;
import dev.firn.writer.PendingWrite;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.iceberg.PartitionSpec;

/** A delivery, less its duplicates, as decoded for one state of its table. */
final class DecodedBatch {
    private static final int DEAD_LETTER_BYTES = 200;
    // On its way to the dead-letter table, one payload at a time passes through Avro's and Parquet's buffers.
    private static final int COPIES_IN_DELIVERY = 4;

    private final SourceBatch source;
    private final BitSet included;
    private final TargetTable target;
    private final ColumnBatch rows;
    private final int[] accepted;
    private final long bytes;
    private final List<BadRecord> badRecords = new ArrayList<>();

    /** Decodes the messages whose indexes are set. */
    DecodedBatch(SourceBatch source, BitSet included, TargetTable target, BatchDecoder decoder, Reservation memory) {
        this.source = source;
        this.included = included;
        this.target = target;
        List<Payload> messages = source.messages();
        BitSet readable = (BitSet) included.clone();
        source.refusals().keySet().forEach(readable::clear);
        int[] indexes = readable.stream().toArray();
        DecodeResult decoded = decoder.decode(
                target,
                indexes.length == messages.size()
                        ? messages
                        : IntStream.of(indexes).mapToObj(messages::get).toList(),
                memory);
        this.rows = decoded.batch();
        this.accepted = new int[messages.size()];
        for (int i = 0; i < indexes.length; i++) {
            accepted[indexes[i]] = decoded.accepted()[i];
        }
        memory.grow((long) DEAD_LETTER_BYTES * decoded.badRecords().size());
        for (BadRecord bad : decoded.badRecords()) {
            badRecords.add(new BadRecord(indexes[bad.message()], bad.record(), bad.field(), bad.reason(), bad.raw()));
        }
        for (MalformedMessage malformed : decoded.malformed()) {
            if (source.mode().isRequest()) {
                throw new BatchRejectedException(BatchRejectedException.Cause.MALFORMED, malformed.reason());
            }
            rejectWhole(indexes[malformed.message()], malformed.reason());
        }
        memory.grow(COPIES_IN_DELIVERY
                * badRecords.stream()
                        .mapToLong(bad -> bad.raw().bytes().length)
                        .max()
                        .orElse(0));
        this.bytes = memory.bytes();
        source.refusals().forEach(this::rejectWhole);
        badRecords.sort(Comparator.comparingInt(BadRecord::message).thenComparingInt(BadRecord::record));
    }

    /** Whether decoding for another target would give the same: it has the columns that this reading has. */
    boolean serves(TargetTable other) {
        return SchemaRequirement.rulesOf(other.properties()).equals(SchemaRequirement.rulesOf(target.properties()))
                && (other.schema().sameSchema(target.schema())
                        ? other.lastColumnId() == target.lastColumnId()
                                && other.partitionNames().equals(target.partitionNames())
                        : other.schema().sameSchema(rows.schema()));
    }

    ColumnBatch rows() {
        return rows;
    }

    @SuppressWarnings("ReferenceEquality") // The decoder hands back the target's own schema unless it adds to it.
    boolean addsColumns() {
        return rows.schema() != target.schema();
    }

    boolean hasNoRecords() {
        return rows.rows() == 0 && badRecords.isEmpty();
    }

    boolean isRefused() {
        return source.mode() == SourceBatch.Mode.STRICT_REQUEST && !badRecords.isEmpty();
    }

    BatchRejectedException refusal() {
        BadRecord first = badRecords.get(0);
        return new BatchRejectedException(
                BatchRejectedException.Cause.BAD_RECORDS,
                "Cannot store %d of the records, so with on-error=reject none was stored. Record %d: %s"
                        .formatted(badRecords.size(), first.record(), first.reason()),
                IngestResult.firstErrors(badRecords));
    }

    PendingWrite submission(SchemaRequirement schemaRequirement, PartitionSpec spec, Reservation memory) {
        memory.shrinkTo(bytes);
        PartitionedBatchWriter.reserveEntries(spec, rows, memory);
        int[] rejected = new int[accepted.length];
        List<DeadLetter> letters = new ArrayList<>();
        Origin origin = source.origin();
        for (BadRecord bad : badRecords) {
            rejected[bad.message()]++;
            letters.add(new DeadLetter(
                    bad.raw(),
                    bad.reason(),
                    bad.field(),
                    origin.describe(bad.message(), bad.record()),
                    origin.receivedAt(bad.message())));
        }
        List<CommitRequirements.Keyed> keys = source.keys().entrySet().stream()
                .filter(key -> included.get(key.getKey()))
                .map(key ->
                        new CommitRequirements.Keyed(key.getValue(), accepted[key.getKey()], rejected[key.getKey()]))
                .toList();
        CommitRequirements requirements = new CommitRequirements(schemaRequirement, keys, source.offsetRanges());
        return new PendingWrite(rows, letters, requirements, memory.bytes(), source.mode() == SourceBatch.Mode.QUEUE);
    }

    IngestResult storedIn(long snapshotId) {
        return new IngestResult(
                rows.rows(),
                badRecords.size(),
                false,
                rows.rows() == 0 ? null : snapshotId,
                IngestResult.firstErrors(badRecords));
    }

    /** How many records one message holds. */
    long recordsIn(int message) {
        return accepted[message]
                + badRecords.stream().filter(bad -> bad.message() == message).count();
    }

    private void rejectWhole(int message, String reason) {
        if (included.get(message)) {
            badRecords.add(
                    new BadRecord(message, 1, null, reason, source.messages().get(message)));
        }
    }
}
