package dev.firn.record.decode;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordAction;
import dev.firn.record.tape.Tape;
import dev.firn.record.transform.Memo;
import dev.firn.record.transform.Transformer;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Writes the record that a {@link Transformer} has applied last as a {@link Memo}, in bytes of its own. */
final class MemoWriter implements AutoCloseable {
    /** Stands for a record that a router's filter has dropped, so that its base counts it. */
    static final Payload FILTERED = new Payload(
            InputFormat.TRANSFORM_MEMO,
            "{\"record\":{},\"action\":\"filtered\"}\n".getBytes(UTF_8),
            TypedJson.context(List.of(), null),
            null);

    private final Transformer transformer;
    private final int maxDepth;
    private final Tape memo;
    private final Tape former;
    private final ScopedReservation formerBytes;
    private final TypedPayloads payloads = new TypedPayloads();
    private boolean hasFormer;

    MemoWriter(Transformer transformer, Limits limits, Reservation memory) {
        this.transformer = transformer;
        this.maxDepth = limits.depth() + 1;
        this.memo = new Tape(memory);
        this.former = new Tape(memory);
        this.formerBytes = new ScopedReservation(memory);
    }

    /** Gives the next memo the row on this tape as the one that it replaces. The tape may then be used again. */
    void holdFormer(Tape row) {
        formerBytes.close();
        hasFormer = row.rejection() == null;
        if (hasFormer) {
            Payload copy = Payload.of(
                    InputFormat.TYPED_JSON,
                    TypedJson.write(row, MemoryBudget.within(formerBytes).reserve()));
            TypedJson.read(copy, List.of(), former, maxDepth, formerBytes);
        }
    }

    /** As {@link Transformer#beginMemoOfInput}. The action is null if the message's mode says it. */
    Payload ofInput(@Nullable RecordAction action, boolean keepsFailure, Reservation memory) {
        transformer.beginMemoOfInput(memo, keepsFailure);
        return finish(action, memory);
    }

    /** As {@link Transformer#beginMemoOfOutput}. */
    Payload ofOutput(@Nullable RecordAction action, Reservation memory) {
        transformer.beginMemoOfOutput(memo);
        return finish(action, memory);
    }

    @Override
    public void close() {
        formerBytes.close();
        former.close();
        memo.close();
    }

    private Payload finish(@Nullable RecordAction action, Reservation memory) {
        if (action != null) {
            Memo.addAction(action, memo);
        }
        if (hasFormer) {
            Memo.addFormer(former, memo);
            hasFormer = false;
        }
        memo.end(0);
        return payloads.of(InputFormat.TRANSFORM_MEMO, memo, memo.writerTypes(), null, null, memory);
    }
}
