package dev.firn.record.decode;

import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordReader;
import dev.firn.record.format.json.JsonFastPath;
import dev.firn.record.format.json.JsonRecordReader;
import dev.firn.record.tape.FieldPath;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.record.transform.Memo;
import dev.firn.record.transform.Transformer;
import dev.firn.runtime.memory.Reservation;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Reads a message's records as a {@link Transformer} takes them. It puts each on the input tape, and says whether it is as it was
 * sent, an item of an unwrapped array, a memo or a row.
 */
final class TransformInput implements JsonRecordReader, AutoCloseable {
    private static final int NONE = -1;

    private final Transformer transformer;
    // Holds a memo, or a record that may be unwrapped.
    private final Tape outer;
    private final Memo memo;

    private @Nullable RecordReader sent;
    private @Nullable FieldPath unwrap;
    private InputFormat format = InputFormat.JSON;
    private int array = NONE;
    private int item;

    TransformInput(Transformer transformer, Reservation memory) {
        this.transformer = transformer;
        this.outer = new Tape(memory);
        this.memo = new Memo(outer);
    }

    /** The tape onto which a payload is to be parsed. It is {@code plain} unless this reader must see the record first. */
    Tape tapeFor(Payload payload, Tape plain) {
        format = payload.format();
        return switch (format) {
            case TRANSFORM_MEMO -> outer;
            case TRANSFORMED_ROW -> transformer.input();
            default -> unwrap == null ? plain : outer;
        };
    }

    /** Begins a message, whose records are unwrapped if a field is given. */
    TransformInput open(@Nullable FieldPath unwrapped, Supplier<RecordReader> records) {
        unwrap = unwrapped;
        array = NONE;
        format = InputFormat.JSON;
        sent = records.get();
        return this;
    }

    @Override
    public boolean next() {
        item = array == NONE ? 0 : outer.after(item);
        while (array == NONE || item == outer.after(array)) {
            array = NONE;
            item = 0;
            if (!sent().next()) {
                return false;
            } else if (!mayUnwrap()) {
                return true;
            }
            sent().parse();
            int value = outer.isValidObject() ? Objects.requireNonNull(unwrap).tokenIn(outer) : NONE;
            if (value == NONE || outer.kind(value) != TokenType.ARRAY) {
                return true;
            }
            array = value;
            item = value + 1;
        }
        return true;
    }

    @Override
    public boolean store(JsonFastPath fastPath) {
        if (unwrap != null || !(sent() instanceof JsonRecordReader json)) {
            return false;
        }
        transformer.beginRecord();
        return json.store(fastPath);
    }

    @Override
    public void parse() {
        if (!mayUnwrap()) {
            sent().parse();
        }
        load();
    }

    /** Puts the parsed record on the input tape, unless its parser has. */
    void load() {
        Tape in = transformer.input();
        if (format == InputFormat.TRANSFORM_MEMO) {
            memo.copyTo(Memo.Part.RECORD, in);
            transformer.beginMemo(memo);
        } else if (format == InputFormat.TRANSFORMED_ROW) {
            transformer.beginRow();
        } else if (isItem()) {
            transformer.beginItem(outer, array, item);
        } else {
            transformer.beginRecord();
        }
        if (mayUnwrap()) {
            in.begin(outer.writerTypes());
            if (outer.rejection() == null) {
                in.copyValue(outer, item);
            } else {
                in.reject(outer.rejection());
            }
        }
    }

    /** The memo that the record is in, if any. */
    @Nullable
    Memo memo() {
        return format == InputFormat.TRANSFORM_MEMO ? memo : null;
    }

    InputFormat format() {
        return format;
    }

    /** Whether the record is a part of one that was sent, and so has no bytes of its own. */
    boolean isItem() {
        return array != NONE;
    }

    @Nullable
    String warning() {
        return outer.warning();
    }

    /** An item counts with an even share of its array. */
    @Override
    public int rawLength() {
        return isItem()
                ? (int) ((long) sent().rawLength() * (outer.after(item) - item) / outer.after(0))
                : sent().rawLength();
    }

    @Override
    public Payload raw() {
        return sent().raw();
    }

    @Override
    public void close() {
        outer.close();
    }

    private boolean mayUnwrap() {
        return unwrap != null && !format.isTransformed();
    }

    private RecordReader sent() {
        return Objects.requireNonNull(sent);
    }
}
