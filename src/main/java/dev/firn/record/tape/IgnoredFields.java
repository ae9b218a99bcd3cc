package dev.firn.record.tape;

import dev.firn.model.schema.FieldRules;
import dev.firn.model.schema.IgnoredNames;
import java.util.Map;

/** Takes a table's ignored fields out of what was stored before. One thread at a time may use it. */
public final class IgnoredFields {
    private final IgnoredNames names;
    private final FieldEditor editor;

    public IgnoredFields(Map<String, String> properties) {
        this.names = new IgnoredNames(properties);
        this.editor = new FieldEditor(new FieldRules(properties), null, false);
    }

    public boolean isEmpty() {
        return names.isEmpty();
    }

    public boolean matches(String dottedName) {
        return names.matches(dottedName);
    }

    /** Whether this dotted name matches, or that of a field around it does. */
    public boolean covers(String dottedName) {
        return names.covers(dottedName);
    }

    /** Adds a value, whose dotted name is empty if it is a record, to another tape without its ignored fields. */
    public void copyWithout(Tape from, int token, String dottedName, Tape to) {
        editor.copyValue(from, token, dottedName, to);
    }
}
