package dev.firn.inspect;

import dev.firn.table.FirnTableProperties;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Decides which properties of a table or namespace a reader may see: not Firn's own state, and no secrets. */
public final class PropertyRedactor {
    // A catalog's table-default.* settings, or a foreign catalog itself, can put storage keys among them.
    private static final Pattern SECRET = Pattern.compile(
            "secret|password|credential|authorization|connection-string|(access|account|api|private|sse|cryption)[._-]?key"
                    + "|(^|[._-])token($|\\.)",
            Pattern.CASE_INSENSITIVE);

    private PropertyRedactor() {}

    /** The properties that may be shown, sorted by name. */
    public static Map<String, String> of(Map<String, String> properties) {
        Map<String, String> shown = new TreeMap<>(properties);
        shown.keySet()
                .removeIf(name -> name.startsWith(FirnTableProperties.STATE_PREFIX)
                        || SECRET.matcher(name).find());
        return shown;
    }
}
