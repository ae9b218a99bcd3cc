package dev.firn.table.catalog;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.iceberg.catalog.Catalog;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.SupportsNamespaces;
import org.apache.iceberg.exceptions.AlreadyExistsException;
import org.apache.iceberg.exceptions.NoSuchNamespaceException;
import org.apache.iceberg.exceptions.ValidationException;

/** Keeps notes as the properties of the namespace {@code _firn}, which holds no table. */
final class NamespaceNotes extends CatalogNotes {
    private static final Namespace NAMESPACE = Namespace.of("_firn");
    // The statuses with which a REST catalog refuses the name, the caller or namespace properties as such.
    private static final Set<Integer> REFUSALS = Set.of(400, 403, 404, 405, 406, 422, 501);

    private final Catalog catalog;

    NamespaceNotes(Catalog catalog) {
        this.catalog = catalog;
    }

    @Override
    Optional<String> get(String key) {
        return properties().map(notes -> notes.get(key));
    }

    @Override
    public Map<String, String> startingWith(String prefix) {
        Map<String, String> notes = new HashMap<>(properties().orElse(Map.of()));
        notes.keySet().removeIf(key -> !key.startsWith(prefix));
        return notes;
    }

    @Override
    void add(String key, String value) {
        Map<String, String> note = Map.of(key, value);
        if (!createNamespace(note) && get(key).isEmpty()) {
            namespaces().setProperties(NAMESPACE, new HashMap<>(note));
        }
    }

    @Override
    void setAll(Map<String, String> notes) {
        if (!createNamespace(notes)) {
            namespaces().setProperties(NAMESPACE, new HashMap<>(notes));
        }
    }

    @Override
    public void remove(String key) {
        if (get(key).isPresent()) {
            // A copy, as in createNamespace.
            namespaces().removeProperties(NAMESPACE, new HashSet<>(Set.of(key)));
        }
    }

    /** Returns false if the namespace exists already. */
    private boolean createNamespace(Map<String, String> notes) {
        if (properties().isPresent()) {
            return false;
        }
        try {
            // A copy, as Iceberg's REST client asks the map whether it holds null.
            namespaces().createNamespace(NAMESPACE, new HashMap<>(notes));
            return true;
        } catch (AlreadyExistsException e) {
            return false;
        }
    }

    private SupportsNamespaces namespaces() {
        if (catalog instanceof SupportsNamespaces namespaces) {
            return namespaces;
        }
        throw new UnsupportedOperationException("The catalog has no namespace properties");
    }

    private Optional<Map<String, String>> properties() {
        try {
            return catalog instanceof SupportsNamespaces namespaces
                    ? Optional.of(namespaces.loadNamespaceMetadata(NAMESPACE))
                    : Optional.empty();
        } catch (RuntimeException e) {
            if (e instanceof NoSuchNamespaceException || isRefusal(e)) {
                return Optional.empty();
            }
            throw e;
        }
    }

    private static boolean isRefusal(RuntimeException e) {
        return e instanceof ValidationException
                || REFUSALS.contains(CatalogRefusalException.statusOf(e).orElse(0))
                // Glue's own, which Iceberg passes on. Its SDK is there only at run time.
                || e.getClass().getSimpleName().equals("AccessDeniedException");
    }
}
