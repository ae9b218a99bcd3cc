package dev.firn.record.inference;

import dev.firn.record.column.CompiledField;
import java.util.Map;

/** The struct with the most fields, old and new. Its path is empty if it is the row itself. */
record WidestObject(String path, int keys) {
    static WidestObject of(CompiledField field, Map<CompiledField, InferredField> additions) {
        InferredField added = additions.get(field);
        WidestObject widest =
                added == null ? new WidestObject(field.path, field.parts.length) : of(added, field.parts.length);
        for (CompiledField part : field.parts) {
            widest = widest.or(of(part, additions));
        }
        return widest;
    }

    private static WidestObject of(InferredField field, int columns) {
        WidestObject widest = new WidestObject(field.path, columns + field.parts.size());
        for (InferredField part : field.parts.values()) {
            widest = widest.or(of(part, 0));
        }
        return widest;
    }

    private WidestObject or(WidestObject other) {
        return other.keys > keys ? other : this;
    }
}
