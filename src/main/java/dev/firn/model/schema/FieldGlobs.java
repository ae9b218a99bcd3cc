package dev.firn.model.schema;

import dev.firn.model.table.FirnTableProperties;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Stream;
import org.springframework.util.PatternMatchUtils;

/** Globs over dotted names, in any case. Arrays add nothing to a dotted name. */
final class FieldGlobs {
    private final String[] globs;

    /**
     * Those that a property lists, split by commas. The fields of unwrapped items match with the array's name and without it, as
     * users think of them either way, and a record in which that is no array keeps them under it.
     */
    FieldGlobs(Map<String, String> properties, String key) {
        String listed = properties.get(key);
        String array = ColumnNames.fold(properties.getOrDefault(FirnTableProperties.UNWRAP, "")) + ".";
        this.globs = listed == null
                ? new String[0]
                : Arrays.stream(listed.split(","))
                        .map(ColumnNames::fold)
                        .filter(glob -> !glob.isEmpty())
                        .flatMap(glob -> array.length() == 1
                                ? Stream.of(glob)
                                : Stream.of(
                                        glob, glob.startsWith(array) ? glob.substring(array.length()) : array + glob))
                        .toArray(String[]::new);
    }

    boolean isEmpty() {
        return globs.length == 0;
    }

    boolean matches(String dottedName) {
        return !isEmpty() && PatternMatchUtils.simpleMatch(globs, ColumnNames.fold(dottedName));
    }
}
