package dev.firn.record.transform;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.record.format.TypedTokens;
import dev.firn.record.tape.BadRecordException;
import dev.firn.record.tape.FieldEditor;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.record.transform.Evaluator.Result;
import dev.firn.record.transform.PatchInputs.Coverage;
import dev.firn.runtime.memory.Reservation;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.Schema;
import org.jspecify.annotations.Nullable;

/**
 * The one step between a record's parser and its columns. It filters the record on one tape, and puts it on another with its
 * computed fields, its new names and its masks. A failure leaves a fault on that tape, as a parser's would, so the record's key
 * can still be read. One thread at a time may use it.
 */
public final class Transformer implements AutoCloseable {
    /** How much of a row a record is. */
    public enum Extent {
        WHOLE,
        /** A column whose inputs the record lacks stays as it is. */
        PATCH,
        /** Only its key counts, so it is not filtered. */
        KEY
    }

    private record Failure(CelExpression expression, String field, String reason) {}

    private final TableTransform transform;
    private final PatchInputs patchInputs;
    private final Tape in;
    private final Tape out;
    private final Tape computed;
    private final Tape headers;
    private final Tape nothing;
    private final Evaluator evaluator;
    private final FieldEditor editor;
    private final FieldEditor masks;
    private final FieldEditor ignoring;

    // These describe the record that is on the input tape.
    private @Nullable Memo memo;
    private Set<String> doneBefore = Set.of();
    private boolean isRow;
    private boolean isReplay;
    private int firstComputed;
    private @Nullable TapeObject around;
    private final List<CelExpression> done = new ArrayList<>();
    private final List<Failure> failures = new ArrayList<>();

    /** Records are parsed onto {@link #input}, and come out on {@code out}. */
    public Transformer(TableTransform transform, Schema columns, Tape out, int maxDepth, Reservation memory) {
        this.transform = transform;
        this.out = out;
        this.in = new Tape(memory);
        this.computed = new Tape(memory);
        this.headers = new Tape(memory);
        this.nothing = new Tape(memory);
        this.evaluator = new Evaluator(transform, maxDepth, memory);
        this.patchInputs = new PatchInputs(columns, transform.rules, evaluator);
        this.editor = transform.newEditor(true, memory);
        this.masks = transform.newEditor(false, memory);
        this.ignoring = new FieldEditor(transform.rules, null, false);
        MessageHeaders.NONE.putOn(nothing);
        MessageHeaders.NONE.putOn(headers);
        evaluator.bind(Variable.RECORD, TapeObject.whole(in));
        evaluator.bind(Variable.HEADERS, TapeObject.whole(nothing));
        beginRecord();
    }

    public Tape input() {
        return in;
    }

    /** As {@link TableTransform#plainColumnOf}. */
    public @Nullable String plainColumnOf(String field) {
        return transform.plainColumnOf(field);
    }

    /** The headers are null for a dead letter, which has lost them. */
    public void beginMessage(Instant receivedAt, @Nullable MessageHeaders sent) {
        evaluator.setNow(receivedAt);
        isReplay = sent == null;
        if (sent != null && transform.readsHeaders) {
            sent.putOn(headers);
        }
        evaluator.bind(Variable.HEADERS, isReplay ? lost() : TapeObject.whole(headers));
        beginRecord();
    }

    /** The next record is as it was sent, and has no envelope. */
    public void beginRecord() {
        if (memo != null || isRow) {
            memo = null;
            doneBefore = Set.of();
            isRow = false;
            evaluator.bind(Variable.HEADERS, isReplay ? lost() : TapeObject.whole(headers));
        }
        evaluator.setMasked(isReplay);
        evaluator.bind(Variable.ENVELOPE, TapeObject.whole(nothing));
    }

    /** The next record is this item of an array, which lies in the object on that tape. */
    public void beginItem(Tape envelope, int array, int item) {
        beginRecord();
        if (item == array + 1) {
            around = new TapeObject(envelope, 0, array, false, new HashMap<>());
        }
        evaluator.bind(Variable.ENVELOPE, Objects.requireNonNull(around));
    }

    /** The next record is that of this memo. */
    public void beginMemo(Memo known) {
        beginRecord();
        memo = known;
        doneBefore = known.done();
        evaluator.setMasked(true);
        evaluator.bind(Variable.ENVELOPE, keptOf(known, Memo.Part.ENVELOPE));
        if (isReplay) {
            evaluator.bind(Variable.HEADERS, keptOf(known, Memo.Part.HEADERS));
        }
    }

    /** The next record was made from a row, so only its ignored fields are left out. */
    public void beginRow() {
        beginRecord();
        isRow = true;
    }

    /** Returns false if the filter drops the record. The output tape then still has its key. */
    public boolean apply(Extent extent) {
        done.clear();
        failures.clear();
        FieldEditor edits = isRow ? ignoring : doneBefore.contains(transform.renamesDigest) ? masks : editor;
        edits.begin(in, out);
        if (in.rejection() != null || in.kind(0) != TokenType.OBJECT) {
            computed.begin();
            computed.end(computed.add(TokenType.OBJECT, 0));
            Optional.ofNullable(in.rejection()).ifPresentOrElse(out::reject, () -> out.copyValue(in, 0));
            return true;
        }
        boolean isKept = isRow || in.hasFault() || extent == Extent.KEY || passesFilter();
        compute(isKept ? extent : Extent.KEY);
        out.add(TokenType.OBJECT, 0);
        edits.copyFields(in, 0, name -> computed.after(0) == 1 || !isComputed(name), out);
        firstComputed = out.size();
        if (computed.after(0) > 1) {
            edits.copyFields(computed, 0, name -> true, out);
        }
        addFaults();
        out.end(0);
        return isKept;
    }

    /** Whether the field with this name token on the output tape was sent, or takes the place of one that was. */
    public boolean isSent(int name) {
        return name < firstComputed
                || TapeObject.whole(in).valueOf(0, transform.rules.sentNameOf(out.name(name))) != TapeObject.ABSENT;
    }

    public boolean hasFailed() {
        return !failures.isEmpty();
    }

    /**
     * Begins a memo of the record that was applied last, from which a replay can finish or repeat its transform. The caller
     * may add more parts, and ends the object.
     */
    public void beginMemoOfInput(Tape to, boolean keepsFailure) {
        masks.begin(in, to);
        to.add(TokenType.OBJECT, 0);
        addMasked(Memo.Part.RECORD, in, to);
        addMasked(Memo.Part.COMPUTED, computed, to);
        addReadByFailures(Memo.Part.ENVELOPE, Variable.ENVELOPE, to);
        addReadByFailures(Memo.Part.HEADERS, Variable.HEADERS, to);
        addDone(Stream.empty(), to);
        if (keepsFailure && hasFailed()) {
            Memo.Part.FAILURE.addTo(to, failures.get(0).reason());
        }
    }

    /** The same with the record as it has come out, for another table, which does not repeat these steps. */
    public void beginMemoOfOutput(Tape to) {
        to.begin(out.writerTypes());
        to.add(TokenType.OBJECT, 0);
        Memo.Part.RECORD.addTo(to);
        to.copyValue(out, 0);
        addDone(Stream.of(transform.renamesDigest), to);
    }

    @Override
    public void close() {
        evaluator.close();
        Stream.of(in, computed, headers, nothing).forEach(Tape::close);
    }

    /** A record is dropped only if the filter is false for it, and so is kept if it lacks a field that the filter reads. */
    private boolean passesFilter() {
        CelExpression filter = transform.filter;
        if (filter == null || doneBefore.contains(filter.digest())) {
            return true;
        }
        computed.begin(in.writerTypes());
        computed.add(TokenType.NULL, 0);
        Result result = evaluator.evaluate(filter, computed);
        TokenType kind = result instanceof Result.Added ? computed.kind(1) : TokenType.NULL;
        if (result instanceof Result.Failed || (kind != TokenType.NULL && kind != TokenType.BOOLEAN)) {
            fail(
                    filter,
                    filter.property(),
                    result instanceof Result.Failed failed ? failed.reason() : "it is neither true nor false");
            return true;
        }
        done.add(filter);
        return kind == TokenType.NULL || computed.number(1) != 0;
    }

    private void compute(Extent extent) {
        computed.begin(in.writerTypes());
        computed.add(TokenType.OBJECT, 0);
        for (int index = 0; index < transform.computed.size() && !isRow && !in.hasFault(); index++) {
            TableTransform.Computed column = transform.computed.get(index);
            if (memo != null && doneBefore.contains(column.expression().digest())) {
                takeFromMemo(memo, column);
            } else {
                compute(column, extent);
            }
        }
        computed.end(0);
    }

    private void compute(TableTransform.Computed column, Extent extent) {
        CelExpression expression = column.expression();
        Coverage given = extent == Extent.PATCH ? patchInputs.coverageOf(expression.reads()) : Coverage.ALL;
        if (given == Coverage.SOME) {
            fail(
                    expression,
                    column.column(),
                    "the patch has only some of the fields that it reads: send all of them, or none");
            return;
        } else if (given == Coverage.NONE) {
            done.add(expression);
            return;
        }
        int name = computed.size();
        computed.addName(column.name(), 0);
        Result result = evaluator.evaluate(expression, computed);
        if (result instanceof Result.Failed failed) {
            computed.rewind(name);
            fail(expression, column.column(), failed.reason());
            return;
        } else if (result instanceof Result.Absent) {
            computed.add(TokenType.NULL, 0);
        }
        done.add(expression);
    }

    /** A memo without the result has it among the record's own fields, or has had no use for it. */
    private void takeFromMemo(Memo known, TableTransform.Computed column) {
        int results = known.tokenOf(Memo.Part.COMPUTED);
        int value = results < 0 ? results : known.tape().valueOf(results, column.name());
        if (value >= 0) {
            computed.copy(known.tape(), value - 1);
            computed.copyValue(known.tape(), value);
        }
    }

    private void fail(CelExpression expression, String field, String cause) {
        failures.add(new Failure(expression, field, "Cannot apply %s, as %s".formatted(expression.property(), cause)));
    }

    /** Whether a computed field takes the place of the sent one with this name token. */
    private boolean isComputed(int name) {
        for (int own = 1; own < computed.after(0); own = computed.after(own + 1)) {
            if (TapeObject.mayBeNamed(in, name, computed.length(own))
                    && computed.name(own).equalsIgnoreCase(in.name(name).strip())) {
                return true;
            }
        }
        return false;
    }

    private void addFaults() {
        Optional<String> ofRouter = memo == null ? Optional.empty() : memo.text(Memo.Part.FAILURE);
        ofRouter.ifPresent(reason -> addFault(FirnTableProperties.TRANSFORM_PREFIX + "*", reason));
        for (Failure failure : failures) {
            addFault(transform.rules.columnNameOf(failure.field()), failure.reason());
        }
        if (in.hasFault() && !out.hasFault()) {
            // The fault was in a value that has been left out or hashed.
            try {
                in.requireRecord();
            } catch (BadRecordException e) {
                addFault(String.valueOf(e.field()), Objects.requireNonNull(in.fault()));
            }
        }
    }

    private void addFault(String field, String reason) {
        out.add(TokenType.TEXT, field);
        TypedTokens.reject(out, reason);
    }

    private void addMasked(Memo.Part part, Tape record, Tape to) {
        part.addTo(to);
        masks.copyRecord(record, 0, to);
    }

    /** What goes into a masked column is not kept, as it would be kept unmasked. */
    private void addReadByFailures(Memo.Part part, Variable variable, Tape to) {
        List<Reads> reads = failures.stream()
                .filter(failure -> !transform.rules.masks(failure.field()))
                .map(failure -> failure.expression().reads())
                .filter(each -> each.uses(variable))
                .toList();
        TapeObject object = evaluator.bound(variable);
        if (!reads.isEmpty()) {
            part.addTo(to);
            int copy = to.add(TokenType.OBJECT, 0);
            Tape from = object.tape();
            masks.copyFields(
                    from,
                    object.token(),
                    name -> (object.hiddenValue() <= name || object.hiddenValue() >= from.after(name + 1))
                            && !transform.masksWhatItReads(variable, from.name(name))
                            && reads.stream().anyMatch(each -> each.uses(variable, from.name(name))),
                    to);
            to.end(copy);
        }
    }

    private void addDone(Stream<String> more, Tape to) {
        Stream<String> own = Stream.concat(done.stream().map(CelExpression::digest), more);
        Memo.Part.DONE.addTo(
                to,
                Stream.concat(doneBefore.stream(), own)
                        .distinct()
                        .sorted()
                        .collect(Collectors.joining(" "))
                        .strip());
    }

    private TapeObject keptOf(Memo known, Memo.Part part) {
        int token = known.tokenOf(part);
        return token < 0 ? lost() : new TapeObject(known.tape(), token, TapeObject.ABSENT, true, null);
    }

    private TapeObject lost() {
        return new TapeObject(nothing, 0, TapeObject.ABSENT, true, null);
    }
}
