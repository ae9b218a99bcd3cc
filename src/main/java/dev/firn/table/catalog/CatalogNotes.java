package dev.firn.table.catalog;

import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.commons.codec.digest.DigestUtils;
import org.slf4j.LoggerFactory;

/**
 * A few short values that Firn keeps in the catalog and outside any table, so that all replicas see them and they outlive
 * a table that is dropped.
 */
public abstract class CatalogNotes {
    // A JDBC catalog, which may also stand behind a REST one, keeps at most 1,000 characters in a value.
    private static final int PART_CHARS = 960;

    CatalogNotes() {}

    /** The note with this key. It throws if the catalog cannot be reached. */
    abstract Optional<String> get(String key);

    /** Adds a note. It may throw if there is one with this key. */
    abstract void add(String key, String value);

    /** The notes whose keys begin with this. */
    public abstract Map<String, String> startingWith(String prefix);

    /** Adds or replaces these notes. */
    abstract void setAll(Map<String, String> notes);

    /** Removes a note that {@link #set} has kept, if it is there. */
    public abstract void remove(String key);

    /** Adds or replaces one short note. It throws if the catalog refuses notes. */
    public final void set(String key, String value) {
        setAll(Map.of(key, value));
    }

    /** Keeps ASCII text of any length in place of the last one with this key. It throws if the catalog refuses notes. */
    public final void write(String key, String text) {
        Map<String, String> parts = new HashMap<>();
        for (int from = 0; from < text.length(); from += PART_CHARS) {
            parts.put(key + "." + parts.size(), text.substring(from, Math.min(text.length(), from + PART_CHARS)));
        }
        parts.put(key, parts.size() + " " + DigestUtils.sha256Hex(text));
        setAll(parts);
    }

    /** What {@link #write} has last kept. It is empty if the catalog has only some parts of that. */
    public final Optional<String> read(String key) {
        Map<String, String> parts = startingWith(key);
        return Optional.ofNullable(parts.get(key))
                .map(header -> header.split(" "))
                .flatMap(header -> {
                    String text = IntStream.range(0, Integer.parseInt(header[0]))
                            .mapToObj(part -> parts.getOrDefault(key + "." + part, ""))
                            .collect(Collectors.joining());
                    return Optional.of(text)
                            .filter(whole -> DigestUtils.sha256Hex(whole).equals(header[1]));
                });
    }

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
