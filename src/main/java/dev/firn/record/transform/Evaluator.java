package dev.firn.record.transform;

import com.google.common.collect.ImmutableCollection;
import com.google.common.collect.ImmutableMap;
import dev.cel.common.CelErrorCode;
import dev.cel.common.ast.CelExpr;
import dev.cel.common.values.CelByteString;
import dev.cel.common.values.NullValue;
import dev.cel.runtime.CelEvaluationException;
import dev.cel.runtime.CelEvaluationListener;
import dev.cel.runtime.CelVariableResolver;
import dev.firn.model.schema.ColumnNames;
import dev.firn.record.tape.FieldEditor;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.runtime.text.Excerpts;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Iterator;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.apache.commons.lang3.StringUtils;
import org.jspecify.annotations.Nullable;

/** Evaluates expressions for one record at a time, within a bound on their work and their memory. */
final class Evaluator implements CelValues.Watcher, CelVariableResolver, CelEvaluationListener, AutoCloseable {
    /** What one evaluation may spend, in about the bytes that it reads, compares and makes. */
    private static final long MAX_COST = 16_000_000;

    private static final long UNCHARGED_COST = 32 << 10;
    private static final int ITEM_COST = 16;
    // A character may take two bytes, and a function holds its result twice for a moment.
    private static final int BYTES_PER_COST = 4;

    /** What became of an expression. */
    sealed interface Result {
        /** The value is on the tape. */
        record Added() implements Result {}

        /** It has failed on a field that is absent or null. */
        record Absent() implements Result {}

        record Failed(String reason) implements Result {}
    }

    private static final Result ADDED = new Result.Added();
    private static final Result ABSENT = new Result.Absent();

    private final TableTransform transform;
    private final int maxDepth;
    private final ScopedReservation memory;
    private final CelValues values = new CelValues(this);
    private final Map<Variable, TapeObject> objects = new EnumMap<>(Variable.class);
    private final Map<Long, Long> sizes = new HashMap<>();
    // The expressions that have got a null as an operand, and have given no result.
    private final Set<Long> stuckAtNull = new HashSet<>();
    private Instant now = Instant.EPOCH;
    // Whether the record has been masked before, so that some of what was sent is gone.
    private boolean isMasked;

    // These describe the evaluation that runs. CEL may swallow an exception, so each is also checked afterwards.
    private @Nullable Reads reads;
    private long cost;
    private long chargedCost;
    private boolean hasReadNull;
    private boolean hasRounded;
    private @Nullable String lostField;
    private @Nullable RuntimeException noMemory;

    Evaluator(TableTransform transform, int maxDepth, Reservation memory) {
        this.transform = transform;
        this.maxDepth = maxDepth;
        this.memory = new ScopedReservation(memory);
    }

    void bind(Variable variable, TapeObject object) {
        objects.put(variable, object);
    }

    TapeObject bound(Variable variable) {
        return Objects.requireNonNull(objects.get(variable));
    }

    void setNow(Instant time) {
        now = time.truncatedTo(ChronoUnit.MICROS);
    }

    void setMasked(boolean masked) {
        isMasked = masked;
    }

    /** Adds the expression's value to the tape, whose last token is the name for it. */
    Result evaluate(CelExpression expression, Tape to) {
        TextComparison comparison = expression.comparison();
        if (comparison != null && comparison.addResult(bound(comparison.path().variable()), to)) {
            return ADDED;
        }
        reads = expression.reads();
        cost = 0;
        hasReadNull = false;
        if (!stuckAtNull.isEmpty()) {
            stuckAtNull.clear();
        }
        hasRounded = false;
        lostField = null;
        int size = to.size();
        Reads.ValuePath path = expression.path();
        Result result = path != null ? copy(path, to) : run(expression, to);
        if (noMemory != null) {
            throw noMemory;
        } else if (cost > MAX_COST) {
            result = new Result.Failed("it reads or makes more than %d bytes".formatted(MAX_COST));
        } else if (lostField != null) {
            result = new Result.Failed("it reads %s, which is masked or was not kept: send the record again"
                    .formatted(Excerpts.of(lostField)));
        }
        if (!(result instanceof Result.Added)) {
            to.rewind(size);
        }
        memory.close();
        chargedCost = 0;
        return result;
    }

    @Override
    public Optional<Object> find(String name) {
        return switch (name) {
            case "now" -> Optional.of(now);
            case "record" -> Optional.of(viewOf(Variable.RECORD));
            default -> Variable.named(name).map(this::viewOf);
        };
    }

    /** CEL calls this with each operand before it calls the function, so a result that would be too large is never made. */
    @Override
    public void callback(CelExpr expression, Object value) {
        Reads known = Objects.requireNonNull(reads);
        stuckAtNull.remove(expression.id());
        if (value == NullValue.NULL_VALUE) {
            stuckAtNull.add(known.parents.getOrDefault(expression.id(), expression.id()));
        }
        long size = sizeOf(value, known.additions.contains(expression.id()), MAX_COST);
        Long earlier = known.multipliers.get(expression.id());
        sizes.put(expression.id(), size);
        // Splitting at nothing makes an object of each character.
        charge(
                earlier == null
                        ? size
                        : sizes.getOrDefault(earlier, 0L) * (size == 0 && value instanceof String ? ITEM_COST : size));
    }

    @Override
    public void charge(long bytes) {
        cost += bytes;
        if (cost > MAX_COST) {
            throw new IllegalStateException("Too costly");
        } else if (cost > chargedCost + UNCHARGED_COST) {
            try {
                memory.grow(BYTES_PER_COST * (cost - chargedCost));
                chargedCost = cost;
            } catch (TooLargeException e) {
                cost = Long.MAX_VALUE / 2;
                throw e;
            } catch (BudgetFullException e) {
                noMemory = e;
                throw e;
            }
        }
    }

    @Override
    public void missed(TapeObject object, String dottedName, boolean isHash) {
        boolean mayBeIgnored =
                dottedName.isEmpty() ? !transform.ignored.isEmpty() : transform.ignored.covers(dottedName);
        if (isHash || object.isPartial() || (isMasked && mayBeIgnored)) {
            lostField = dottedName.isEmpty() ? "a whole object" : dottedName;
        }
    }

    @Override
    public void readNull() {
        hasReadNull = true;
    }

    @Override
    public void rounded() {
        hasRounded = true;
    }

    @Override
    public boolean wantsNumber(String dottedName) {
        return Objects.requireNonNull(reads).besideNumbers.contains(ColumnNames.fold(dottedName));
    }

    @Override
    public void close() {
        memory.close();
    }

    private Object viewOf(Variable variable) {
        TapeObject object = bound(variable);
        return values.of(object, object.token(), "");
    }

    private Result copy(Reads.ValuePath path, Tape to) {
        if (path.variable() == Variable.NOW) {
            CelValues.add(now, to, maxDepth);
            return ADDED;
        }
        TapeObject object = bound(path.variable());
        Tape from = object.tape();
        int name = to.size() - 1;
        int token = object.valueAt(path.names());
        if (token == TapeObject.ABSENT || FieldEditor.isHash(from, token)) {
            missed(object, String.join(".", path.names()), token != TapeObject.ABSENT);
            return ABSENT;
        }
        to.setWriterType(name, (int) from.number(token - 1));
        to.copyValue(from, token);
        return ADDED;
    }

    private Result run(CelExpression expression, Tape to) {
        try {
            Object value = expression.reads().isCheap()
                    ? expression.program().eval(this)
                    : expression.program().trace(this, this);
            if (hasRounded && !(value instanceof Boolean)) {
                return new Result.Failed(
                        "it reads a number with more digits than a double keeps: copy or rename that field");
            }
            CelValues.add(value, to, maxDepth - 1);
            return ADDED;
        } catch (CelEvaluationException e) {
            return e.getErrorCode() == CelErrorCode.ATTRIBUTE_NOT_FOUND
                            || (e.getErrorCode() == CelErrorCode.OVERLOAD_NOT_FOUND && hasFailedOnNull(expression))
                    ? ABSENT
                    : new Result.Failed(describe(e));
        } catch (IllegalArgumentException | IllegalStateException e) {
            return new Result.Failed(String.valueOf(e.getMessage()));
        }
    }

    /** CEL's error does not say which operand a function could not take, but a trace shows where the evaluation has stopped. */
    private boolean hasFailedOnNull(CelExpression expression) {
        if (!hasReadNull || !expression.reads().isCheap()) {
            return !stuckAtNull.isEmpty();
        }
        try {
            expression.program().trace(this, this);
            return false;
        } catch (CelEvaluationException again) {
            return !stuckAtNull.isEmpty();
        }
    }

    /** CEL's message may quote a value. */
    private String describe(CelEvaluationException e) {
        return transform.rules.masksAny()
                ? e.getErrorCode().name().toLowerCase(Locale.ROOT).replace('_', ' ')
                : StringUtils.abbreviate(
                        String.valueOf(e.getMessage()).replaceFirst("^evaluation error[^ ]* (at <input>:\\d+: )?", ""),
                        200);
    }

    /** Views of the record are charged as they are read. A list that a loop builds is charged by its items, as they are made. */
    private static long sizeOf(@Nullable Object value, boolean mayBeNewList, long limit) {
        if (value instanceof String text) {
            return text.length();
        } else if (value instanceof CelByteString bytes) {
            return bytes.size();
        }
        long size = 0;
        if (value instanceof ImmutableCollection<?>
                || value instanceof ImmutableMap<?, ?>
                || (mayBeNewList && value instanceof ArrayList<?>)) {
            Iterator<?> items = (value instanceof Map<?, ?> map ? map.values() : (Collection<?>) value).iterator();
            while (items.hasNext() && size <= limit) {
                size += ITEM_COST + sizeOf(items.next(), true, limit - size);
            }
        }
        return size;
    }
}
