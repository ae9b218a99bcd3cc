package dev.firn.record.decode;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.record.column.CompiledSchema;
import dev.firn.record.column.TargetTable;
import dev.firn.record.format.BadRecord;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.csv.CsvFastPath;
import dev.firn.record.format.json.JsonFastPath;
import dev.firn.record.inference.EvolvedSchema;
import dev.firn.record.inference.SchemaInference;
import dev.firn.record.row.RowWriter;
import dev.firn.record.tape.Tape;
import dev.firn.record.transform.TableTransform;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.Reservation;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * One call of the decoder. If the table has all columns, that is one pass over the messages. If not, that pass infers
 * the new ones and a second fills them. The first batch with a value to rescue takes one more, with a column for it.
 */
final class InferenceLoop {
    // Some records are found bad only by the final types, such as 2^53 + 1 in a field that a later fraction makes a
    // double. Inference then runs again without them, which may bring out more. The bound keeps the cost linear.
    private static final int MAX_ROUNDS = 4;
    private static final int MALFORMED_BYTES = 128;
    private static final Comparator<BadRecord> AS_SENT =
            Comparator.comparingInt(BadRecord::message).thenComparingInt(BadRecord::record);

    private final TargetTable target;
    private final TableTransform transform;
    private final Messages messages;
    private final BitSet skipped;
    private final Map<RecordPlace, String> refused;
    private final RecordReaders readers;
    private final Limits limits;
    private final Reservation memory;
    private final SortedMap<Integer, MalformedMessage> malformed = new TreeMap<>();

    private long keptBytes;
    // Of the last pass: its result, and the bad records that it was the first to find.
    private @Nullable DecodeResult result;
    private List<BadRecord> found = List.of();
    private boolean lacksRescuedColumn;

    InferenceLoop(
            TargetTable target,
            TableTransform transform,
            Messages messages,
            BitSet skipped,
            Map<RecordPlace, String> refused,
            RecordReaders readers,
            Limits limits,
            Reservation memory) {
        this.target = target;
        this.transform = transform;
        this.messages = messages;
        this.readers = readers;
        this.limits = limits;
        this.memory = memory;
        this.skipped = skipped;
        this.refused = refused;
        this.keptBytes = memory.bytes();
    }

    DecodeResult run(CompiledSchema compiled) {
        List<BadRecord> leftOut = List.of();
        for (int round = 1; ; round++) {
            EvolvedSchema evolved = EvolvedSchema.unchanged(target.schema());
            boolean changed;
            try (SchemaInference inference = new SchemaInference(target, compiled, limits, memory)) {
                if (!pass(evolved, compiled, inference, leftOut)) {
                    continue;
                }
                changed = inference.changes() > 0;
                evolved = changed ? inference.evolved() : evolved;
            }
            if (!changed && !lacksRescuedColumn) {
                return result();
            }
            List<BadRecord> known = result().badRecords();
            if (changed) {
                pass(evolved, new CompiledSchema(evolved.schema()), null, known);
            }
            if (lacksRescuedColumn) {
                evolved = evolved.withRescuedColumn(target.lastColumnId());
                pass(evolved, new CompiledSchema(evolved.schema()), null, known);
            }
            if (found.isEmpty() || round >= MAX_ROUNDS) {
                return result();
            }
            leftOut = merged(leftOut, found);
        }
    }

    /** The rows in the table's own schema, without the values for which that must change. */
    DecodeResult firstPass(CompiledSchema compiled) {
        try (SchemaInference inference = new SchemaInference(target, compiled, limits, memory)) {
            pass(EvolvedSchema.unchanged(target.schema()), compiled, inference, List.of());
        }
        return result();
    }

    private DecodeResult result() {
        return Objects.requireNonNull(result);
    }

    /**
     * Decodes all messages again, replacing the last pass's result. Returns false if a message asked for a change of
     * the table and then turned out to be malformed: the pass must then be repeated without it.
     */
    private boolean pass(
            EvolvedSchema evolved,
            CompiledSchema compiled,
            @Nullable SchemaInference inference,
            List<BadRecord> known) {
        result = null;
        found = List.of();
        memory.shrinkTo(keptBytes + DecodePass.bytes(known));
        ColumnBatch batch = ColumnBatch.empty(evolved.schema(), memory);
        int[] accepted = new int[messages.size()];
        boolean sound = true;
        try (Tape tape = new Tape(memory);
                RowWriter writer = new RowWriter(target, compiled, tape, batch.root(), inference, limits, memory);
                RowReader reader = new RowReader(readers, target, transform, messages, tape, limits, memory)) {
            ActionWriter actions = new ActionWriter(target, messages, tape, writer, batch.root(), memory);
            FastPaths fastPaths = new FastPaths(
                    transform.readsWholeRecords()
                            ? null
                            : new JsonFastPath(
                                    target, compiled, tape, batch.root(), writer, reader.transformer(), limits),
                    reader.transformer() != null
                            ? null
                            : new CsvFastPath(target, compiled, tape, batch.root(), writer));
            DecodePass pass = new DecodePass(messages, reader, actions, fastPaths, batch, known, refused, memory);
            for (int index = 0; index < accepted.length; index++) {
                long changesBefore = writer.changes();
                try {
                    accepted[index] = skipped.get(index) || malformed.containsKey(index) ? 0 : pass.read(index);
                } catch (MalformedInputException e) {
                    setAside(index, e.reason());
                    sound &= writer.changes() == changesBefore;
                }
            }
            reader.forwardWarnings();
            found = pass.found();
            lacksRescuedColumn = writer.lacksRescuedColumn();
            result = new DecodeResult(
                    batch,
                    actions.decoded(),
                    merged(known, found),
                    accepted,
                    pass.filtered(),
                    List.copyOf(malformed.values()),
                    evolved,
                    writer.rescuedRows(),
                    writer.wantedTypes(),
                    reader.sourceSchemas(),
                    writer.warnings());
        }
        return sound;
    }

    private void setAside(int index, String reason) {
        long bytes = MALFORMED_BYTES + 2L * reason.length();
        memory.grow(bytes);
        keptBytes += bytes;
        malformed.put(index, new MalformedMessage(index, reason));
    }

    private static List<BadRecord> merged(List<BadRecord> some, List<BadRecord> others) {
        List<BadRecord> all = new ArrayList<>(some);
        all.addAll(others);
        all.sort(AS_SENT);
        return all;
    }
}
