package dev.firn.record.value;

import dev.firn.model.schema.ColumnNames;
import dev.firn.record.column.CompiledField;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TapeJsonWriter;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.stream.Stream;
import org.apache.iceberg.types.Type;

/**
 * Collects warnings about values in one batch that were not stored as their sender may expect. Each cause is reported
 * once for each column.
 */
public final class Warnings {
    /** The most that a reply holds. */
    public static final int MAX = 10;

    /** What happened to a value that its column took. */
    enum Change {
        DIGITS_CUT,
        OFFSET_DROPPED,
        DIGITS_ROUNDED
    }

    private static final int RESCUED = Change.values().length;

    private final Tape tape;
    private final ConversionErrors errors;
    private final BitSet told = new BitSet();
    private final List<String> sentences = new ArrayList<>();
    // For each sentence, the bit that it set in told, so that forgetRow can clear it.
    private final int[] causes = new int[MAX];
    private int toldBeforeRow;

    public Warnings(Tape tape, ConversionErrors errors) {
        this.tape = tape;
        this.errors = errors;
    }

    public List<String> sentences() {
        return Stream.concat(Stream.ofNullable(tape.warning()), sentences.stream())
                .toList();
    }

    public void beginRow() {
        toldBeforeRow = sentences.size();
    }

    /** Takes back what was told of a row that is not stored. */
    public void forgetRow() {
        while (sentences.size() > toldBeforeRow) {
            sentences.remove(sentences.size() - 1);
            told.clear(causes[sentences.size()]);
        }
    }

    @SuppressWarnings("EnumOrdinal") // Never stored.
    void changed(Change change, CompiledField field, int token) {
        if (isFirst(field, change.ordinal())) {
            sentences.add("Column " + field.path + " took " + TapeJsonWriter.excerpt(tape, token) + " "
                    + explain(change, field));
        }
    }

    public void rescued(Misfit misfit, CompiledField field, int token) {
        if (isFirst(field, RESCUED)) {
            sentences.add("Column " + field.path + " cannot hold " + TapeJsonWriter.excerpt(tape, token)
                    + ", which went into " + RescuedColumn.NAME + ": " + errors.advice(misfit, field, tape, token));
        }
    }

    /** A field of this struct can have no column. */
    public void rescuedField(CompiledField struct, int name) {
        if (isFirst(struct, RESCUED + 1)) {
            sentences.add("Field " + ColumnNames.join(struct.path, tape.nameExcerpt(name)) + " went into "
                    + RescuedColumn.NAME
                    + ", as its name is unusable or taken, or there is no room for another column: rename it, or "
                    + (struct.path.isEmpty() ? "raise firn.limits.columns" : errors.convert(struct.path, "a map")));
        }
    }

    private boolean isFirst(CompiledField field, int cause) {
        int bit = field.index * (RESCUED + 2) + cause;
        if (told.get(bit) || sentences.size() == MAX) {
            return false;
        }
        told.set(bit);
        causes[sentences.size()] = bit;
        return true;
    }

    private String explain(Change change, CompiledField field) {
        return switch (change) {
            case DIGITS_CUT ->
                "with the last digits of its second cut: to keep them, "
                        + errors.convert(
                                field.path,
                                field.typeId == Type.TypeID.TIMESTAMP
                                        ? "timestamptz_ns (format-version 3) or string"
                                        : "string");
            case OFFSET_DROPPED ->
                "as its time in UTC, and dropped the offset: to mark its times as instants, "
                        + errors.convert(field.path, "timestamptz");
            case DIGITS_ROUNDED ->
                "with its last digits rounded: to keep them, " + errors.convert(field.path, "a decimal or string");
        };
    }
}
