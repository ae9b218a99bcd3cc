package dev.firn.model.schema;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;
import org.springframework.util.PatternMatchUtils;

/** Globs over dotted names, in any case. Arrays add nothing to a dotted name. */
final class FieldGlobs {
    private final String[] globs;

    /** They are split by commas. */
    FieldGlobs(@Nullable String listed) {
        this.globs = listed == null
                ? new String[0]
                : Arrays.stream(listed.split(","))
                        .map(ColumnNames::fold)
                        .filter(glob -> !glob.isEmpty())
                        .toArray(String[]::new);
    }

    boolean isEmpty() {
        return globs.length == 0;
    }

    boolean matches(String dottedName) {
        return !isEmpty() && PatternMatchUtils.simpleMatch(globs, ColumnNames.fold(dottedName));
    }
}
