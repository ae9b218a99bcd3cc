package dev.firn.api.inspect;

import dev.firn.model.table.FirnTableProperties;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Decides which properties of a table or namespace a reader may see: not Firn's own state, and no secrets. */
public final class PropertyRedactor {
    // Names that look like secrets. A catalog's table-default.* settings, or a foreign catalog itself, can put storage
    // keys among a table's properties.
    private static final Pattern SECRET = Pattern.compile(
            "secret|password|credential|authorization|connection-string|(access|account|api|private|sse|cryption)[._-]?key"
                    + "|(^|[._-])token($|\\.)",
            Pattern.CASE_INSENSITIVE);

    // Names that are shown even if they look like secrets. They tell writers how to store a column, which may well be
    // named "password", or that the table is encrypted. An engine that did not see them would write into files and
    // manifests what these properties are meant to keep out.
    private static final Pattern FOR_WRITERS = Pattern.compile(
            "(firn|write\\.[a-z.-]+)\\.column\\..+|firn\\.transform\\.(set|rename)\\..+|encryption\\.key-id",
            Pattern.DOTALL);

    private PropertyRedactor() {}

    /** The properties that may be shown, sorted by name. */
    public static Map<String, String> of(Map<String, String> properties) {
        Map<String, String> shown = new TreeMap<>(properties);
        shown.keySet().removeIf(PropertyRedactor::isHidden);
        return shown;
    }

    /** Whether replies leave out the property of this name. */
    public static boolean isHidden(String name) {
        return name.startsWith(FirnTableProperties.STATE_PREFIX)
                || (SECRET.matcher(name).find() && !FOR_WRITERS.matcher(name).matches());
    }
}
