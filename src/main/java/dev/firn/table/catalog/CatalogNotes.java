package dev.firn.table.catalog;

import java.util.Optional;
import org.slf4j.LoggerFactory;

/**
 * A few short values that Firn keeps in the catalog and outside any table, so that all replicas see them and they outlive
 * a table that is dropped. A note is written once and never changed.
 */
public abstract class CatalogNotes {
    CatalogNotes() {}

    /** The note with this key. It throws if the catalog cannot be reached. */
    abstract Optional<String> get(String key);

    /** Adds a note. It may throw if there is one with this key. */
    abstract void add(String key, String value);

    /** Gives the note with this key, which gets this value if there was none. It is empty if the catalog refuses notes. */
    final Optional<String> getOrAdd(String key, String value) {
        Optional<String> found = get(key);
        if (found.isPresent()) {
            return found;
        }
        try {
            add(key, value);
        } catch (RuntimeException e) {
            // Another replica may have been first, or only the reply was lost.
            found = get(key);
            if (found.isEmpty()) {
                LoggerFactory.getLogger(CatalogNotes.class)
                        .warn(
                                "Cannot keep the note {} in the catalog ({}): let Firn create the namespace _firn and set its properties",
                                key,
                                e.getClass().getName());
            }
            return found;
        }
        return get(key);
    }
}
