package dev.firn.ingest;

import dev.firn.batch.BadRecord;
import dev.firn.batch.ColumnBatch;
import dev.firn.batch.Message;
import dev.firn.batch.Reservation;
import dev.firn.commit.Basis;
import dev.firn.commit.Claim;
import dev.firn.deadletter.DeadLetter;
import dev.firn.decode.Decoded;
import dev.firn.decode.Decoder;
import dev.firn.decode.Malformed;
import dev.firn.parquet.DataFileWriter;
import dev.firn.schema.Target;
import dev.firn.writer.Submission;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.iceberg.PartitionSpec;

/** A delivery, less its duplicates, as decoded for one state of its table. */
final class Reading {
    private static final int DEAD_LETTER_BYTES = 200;
    // On its way to the dead-letter table, one payload at a time passes through Avro's and Parquet's buffers.
    private static final int COPIES_IN_DELIVERY = 4;

    private final Delivery delivery;
    private final BitSet included;
    private final Target target;
    private final ColumnBatch rows;
    private final int[] accepted;
    private final long bytes;
    private final List<BadRecord> badRecords = new ArrayList<>();

    /** Decodes the messages whose indexes are set. */
    Reading(Delivery delivery, BitSet included, Target target, Decoder decoder, Reservation memory) {
        this.delivery = delivery;
        this.included = included;
        this.target = target;
        List<Message> messages = delivery.messages();
        BitSet readable = (BitSet) included.clone();
        delivery.refusals().keySet().forEach(readable::clear);
        int[] indexes = readable.stream().toArray();
        Decoded decoded = decoder.decode(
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
        for (Malformed malformed : decoded.malformed()) {
            if (delivery.mode().isRequest()) {
                throw new RefusedException(RefusedException.Cause.MALFORMED, malformed.reason());
            }
            rejectWhole(indexes[malformed.message()], malformed.reason());
        }
        memory.grow(COPIES_IN_DELIVERY
                * badRecords.stream()
                        .mapToLong(bad -> bad.raw().bytes().length)
                        .max()
                        .orElse(0));
        this.bytes = memory.bytes();
        delivery.refusals().forEach(this::rejectWhole);
        badRecords.sort(Comparator.comparingInt(BadRecord::message).thenComparingInt(BadRecord::record));
    }

    /** Whether decoding for another target would give the same: it has the columns that this reading has. */
    boolean serves(Target other) {
        return Basis.rulesOf(other.properties()).equals(Basis.rulesOf(target.properties()))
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
        return delivery.mode() == Delivery.Mode.STRICT_REQUEST && !badRecords.isEmpty();
    }

    RefusedException refusal() {
        BadRecord first = badRecords.get(0);
        return new RefusedException(
                RefusedException.Cause.BAD_RECORDS,
                "Cannot store %d of the records, so with on-error=reject none was stored. Record %d: %s"
                        .formatted(badRecords.size(), first.record(), first.reason()),
                Result.firstFaults(badRecords));
    }

    Submission submission(Basis basis, PartitionSpec spec, Reservation memory) {
        memory.shrinkTo(bytes);
        DataFileWriter.reserveEntries(spec, rows, memory);
        int[] rejected = new int[accepted.length];
        List<DeadLetter> letters = new ArrayList<>();
        Origin origin = delivery.origin();
        for (BadRecord bad : badRecords) {
            rejected[bad.message()]++;
            letters.add(new DeadLetter(
                    bad.raw(),
                    bad.reason(),
                    bad.field(),
                    origin.describe(bad.message(), bad.record()),
                    origin.receivedAt(bad.message())));
        }
        List<Claim.Keyed> keys = delivery.keys().entrySet().stream()
                .filter(key -> included.get(key.getKey()))
                .map(key -> new Claim.Keyed(key.getValue(), accepted[key.getKey()], rejected[key.getKey()]))
                .toList();
        Claim claim = new Claim(basis, keys, delivery.advances());
        return new Submission(rows, letters, claim, memory.bytes(), delivery.mode() == Delivery.Mode.QUEUE);
    }

    Result storedIn(long snapshotId) {
        return new Result(
                rows.rows(),
                badRecords.size(),
                false,
                rows.rows() == 0 ? null : snapshotId,
                Result.firstFaults(badRecords));
    }

    /** How many records one message holds. */
    long recordsIn(int message) {
        return accepted[message]
                + badRecords.stream().filter(bad -> bad.message() == message).count();
    }

    private void rejectWhole(int message, String reason) {
        if (included.get(message)) {
            badRecords.add(
                    new BadRecord(message, 1, null, reason, delivery.messages().get(message)));
        }
    }
}
