package dev.firn.record.decode;

import dev.firn.model.schema.FieldRules;
import dev.firn.record.column.TargetTable;
import dev.firn.record.debezium.SchemaRun;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordAction;
import dev.firn.record.format.RecordReader;
import dev.firn.record.format.SingleRecordReader;
import dev.firn.record.tape.FieldPath;
import dev.firn.record.tape.Tape;
import dev.firn.record.transform.Memo;
import dev.firn.record.transform.TableTransform;
import dev.firn.record.transform.Transformer;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes messages up to the point where their records meet the columns. It parses each record, finds what it does, adds the fields
 * of its source, applies the table's transform, and leaves the result on the tape.
 */
final class RowReader implements AutoCloseable {
    /** What only a batch with a transform needs. */
    private record Step(Transformer transformer, TransformInput input, MemoWriter memos) {}

    private final RecordReaders readers;
    private final TargetTable target;
    private final FieldRules rules;
    private final TableTransform transform;
    private final Messages messages;
    private final Tape tape;
    private final @Nullable Step step;
    // Holds the record before its transform. Without one, it is the tape itself.
    private final Tape sent;
    private final ChangeReader changes;

    // These describe the message that was opened last, and its current record.
    private ChangeMode mode = ChangeMode.DEFAULT;
    private @Nullable SelectedRecords selection;
    private @Nullable FieldPath unwrap;
    private byte @Nullable [] extraFields;
    private @Nullable Consumer<Tape> metadata;
    private RecordAction sentAction = RecordAction.SKIP;

    RowReader(
            RecordReaders readers,
            TargetTable target,
            TableTransform transform,
            Messages messages,
            Tape tape,
            Limits limits,
            Reservation memory) {
        this.readers = readers;
        this.target = target;
        this.rules = new FieldRules(target.properties());
        this.transform = transform;
        this.messages = messages;
        this.tape = tape;
        if (transform.isEmpty() && !messages.holdsTransformed()) {
            this.step = null;
            this.sent = tape;
        } else {
            Transformer transformer = new Transformer(transform, target.schema(), tape, limits.depth(), memory);
            this.step = new Step(
                    transformer, new TransformInput(transformer, memory), new MemoWriter(transformer, limits, memory));
            this.sent = transformer.input();
        }
        this.changes = new ChangeReader(readers, target, messages, sent, limits, memory);
    }

    /** Null if the batch has no transform. */
    @Nullable
    Transformer transformer() {
        return step == null ? null : step.transformer;
    }

    /** Opens a message. The memory is for the parser's own buffers. */
    RecordReader open(int message, Payload payload, ScopedReservation buffers) {
        mode = messages.mode(message);
        selection = messages.selection(message);
        extraFields = payload.extraFields();
        metadata = messages.metadataFields(message);
        Tape parsed = changes.begin(message, payload);
        boolean isKeyAlone = mode.operation() == ChangeMode.Operation.TOMBSTONE && selection == null;
        if (step == null) {
            return isKeyAlone
                    ? new SingleRecordReader(payload, changes::readKey)
                    : open(payload, record -> parsed, buffers);
        }
        unwrap = isKeyAlone || hasEnvelope() ? null : transform.unwrap().orElse(null);
        step.transformer.beginMessage(messages.receivedAt(message), messages.headers(message));
        return step.input.open(
                unwrap,
                () -> isKeyAlone
                        ? new SingleRecordReader(payload, changes::readKey)
                        : open(payload, record -> step.input.tapeFor(record, parsed), buffers));
    }

    /** The place in its message, from 1, of the record that is read after this many. */
    int numberAfter(int read) {
        return selection == null || (unwrap != null && !selection.holdsTransformed())
                ? read + 1
                : selection.number(read);
    }

    /** The fields that the source gives each record of the open message. */
    @Nullable
    Consumer<Tape> metadata() {
        return metadata;
    }

    /** Parses and transforms the current record. */
    RecordAction parse(RecordReader records) {
        records.parse();
        Memo memo = memo();
        sentAction =
                memo == null ? changes.actionOf(records) : memo.action().orElseGet(() -> changes.actionOf(records));
        addFields();
        if (step == null
                || sentAction == RecordAction.SKIP
                || sentAction == RecordAction.FILTERED
                || apply(sentAction)) {
            return sentAction;
        }
        // A mirror holds the rows that pass its filter, so a row that a change takes out of it must go. An event that
        // is no envelope, or is part of a new snapshot, may be such a change although it looks like an insert.
        boolean leavesMirror = hasEnvelope()
                ? isUpdate() || target.key().isPresent()
                : isUpdate() && step.input.format() == InputFormat.POSTGRES_COPY;
        return leavesMirror ? RecordAction.FILTERED_DELETE : RecordAction.FILTERED;
    }

    /** Makes the message's key the record on the tape, or rejects that. */
    void readKey() {
        if (step == null) {
            changes.readKey();
        } else if (selection != null && selection.holdsTransformed()) {
            tape.reject("Cannot use the key of a routed message, which has not had the router's transform");
        } else {
            changes.readKey();
            step.transformer.beginRecord();
            apply(RecordAction.DELETE);
        }
    }

    /** Whether the field with this name token was sent, and not added by the transform. */
    boolean isSent(int name) {
        return step == null || step.transformer.isSent(name);
    }

    /** Whether the record is an update that gives its row another key. */
    boolean changesKey() {
        Memo memo = memo();
        return memo == null ? changes.changesKey(sentAction) : memo.tokenOf(Memo.Part.FORMER) >= 0;
    }

    /** For such an update: runs {@code use} with the former row on the tape, and then puts the new row back. */
    void withFormerRow(Runnable use) {
        Memo memo = memo();
        if (memo == null) {
            changes.readFormerRow();
        } else {
            memo.copyTo(Memo.Part.FORMER, sent);
            step().transformer.beginRow();
        }
        apply(RecordAction.DELETE);
        try {
            use.run();
        } finally {
            if (memo == null) {
                changes.readNewRow();
                addFields();
            } else {
                step().input.load();
            }
            apply(sentAction);
        }
    }

    /**
     * The current record in a form from which a replay makes the same row, or one by the transform that its table has then. The
     * memory is left charged with the result.
     *
     * @param keepsFailure whether a failure of the transform is to count again, as it must for a record that is not rejected yet
     */
    Payload keep(RecordReader records, boolean keepsFailure, Reservation memory) {
        if (step == null || isKeptAsSent(step.input)) {
            memory.grow(records.rawLength());
            return records.raw();
        }
        if (changesKey()) {
            withFormerRow(() -> step.memos.holdFormer(tape));
        }
        return step.memos.ofInput(
                hasEnvelope() || mode.operation() == ChangeMode.Operation.TOMBSTONE ? sentAction : null,
                keepsFailure,
                memory);
    }

    /** The current record as it has come out of the transform, for another table. The memory is left charged with it. */
    Payload handOver(RecordAction action, Reservation memory) {
        return action == RecordAction.FILTERED
                ? MemoWriter.FILTERED
                : step().memos.ofOutput(mode.operation() == ChangeMode.Operation.TOMBSTONE ? action : null, memory);
    }

    /** What the change events so far say of their source table. */
    List<SchemaRun> sourceSchemas() {
        return changes.sourceSchemas();
    }

    /** Passes on what the parsers have said of whole messages. */
    void forwardWarnings() {
        if (step != null) {
            Stream.of(sent.warning(), step.input.warning())
                    .filter(Objects::nonNull)
                    .forEach(tape::warn);
        }
    }

    @Override
    public void close() {
        changes.close();
        if (step != null) {
            step.memos.close();
            step.input.close();
            step.transformer.close();
        }
    }

    private RecordReader open(Payload payload, Function<Payload, Tape> tapeFor, ScopedReservation buffers) {
        Function<Payload, RecordReader> opener =
                record -> readers.open(record, target, rules, tapeFor.apply(record), buffers);
        return selection == null ? opener.apply(payload) : new SelectedRecordReader(selection, opener, buffers);
    }

    private void addFields() {
        if (step != null && step.input.format().isTransformed()) {
            return;
        }
        if (extraFields != null) {
            readers.addFields(extraFields, sent);
        }
        if (metadata != null && sent.isValidObject()) {
            metadata.accept(sent);
        }
    }

    /** Returns false if the filter drops the record. */
    private boolean apply(RecordAction action) {
        return step == null
                || step.transformer.apply(
                        switch (action) {
                            case INSERT, UPSERT -> Transformer.Extent.WHOLE;
                            case PATCH, MOVE -> Transformer.Extent.PATCH;
                            default -> Transformer.Extent.KEY;
                        });
    }

    /** A memo holds only what has been parsed without a fault. */
    private boolean isKeptAsSent(TransformInput input) {
        if (input.isItem() || input.memo() != null) {
            return false;
        }
        return transform.onlyIgnores()
                || input.format() == InputFormat.TRANSFORMED_ROW
                || mode.operation() == ChangeMode.Operation.TOMBSTONE
                || !sent.isValidObject();
    }

    private boolean isUpdate() {
        return sentAction == RecordAction.UPSERT || sentAction == RecordAction.PATCH;
    }

    private boolean hasEnvelope() {
        return mode.envelope() != ChangeMode.Envelope.NONE;
    }

    private @Nullable Memo memo() {
        return step == null ? null : step.input.memo();
    }

    private Step step() {
        return Objects.requireNonNull(step);
    }
}
