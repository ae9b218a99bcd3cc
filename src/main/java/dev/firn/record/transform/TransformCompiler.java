package dev.firn.record.transform;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.firn.model.schema.FieldRules;
import dev.firn.model.schema.InvalidDeclarationException;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import org.apache.iceberg.exceptions.ValidationException;
import org.springframework.stereotype.Component;

/** Compiles the transforms of tables, and remembers them. Thread-safe. */
@Component
public final class TransformCompiler {
    private static final int CACHED_CHARS = 1 << 20;

    private final LoadingCache<SortedMap<String, String>, TableTransform> compiled;
    private final TableTransform none;

    public TransformCompiler(TransformSettings settings) {
        this.none = new TableTransform(new TreeMap<>(), settings);
        this.compiled = Caffeine.newBuilder()
                .maximumWeight(CACHED_CHARS)
                .<SortedMap<String, String>, TableTransform>weigher(
                        (properties, transform) -> properties.toString().length())
                .executor(Runnable::run)
                .build(properties -> new TableTransform(properties, settings));
    }

    /**
     * The transform of a table that is to be declared with these properties.
     *
     * @throws InvalidDeclarationException if it could not be applied
     */
    public TableTransform check(Map<String, String> properties) {
        SortedMap<String, String> own = FieldRules.propertiesIn(properties);
        return own.isEmpty() ? none : compiled.get(own);
    }

    /**
     * The transform of a table that exists.
     *
     * @throws ValidationException if another engine has set an invalid one, or this replica lacks the hash key
     */
    public TableTransform of(Map<String, String> properties) {
        try {
            return check(properties);
        } catch (InvalidDeclarationException e) {
            throw new ValidationException("%s", e.getMessage());
        }
    }
}
