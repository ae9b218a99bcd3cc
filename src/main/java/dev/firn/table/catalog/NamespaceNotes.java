package dev.firn.table.catalog;

import java.util.Collections;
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
    void add(String key, String value) {
        if (!(catalog instanceof SupportsNamespaces namespaces)) {
            throw new UnsupportedOperationException("The catalog has no namespace properties");
        }
        // Not Map.of, as Iceberg's REST client asks the map whether it holds null.
        Map<String, String> note = Collections.singletonMap(key, value);
        if (properties().isEmpty()) {
            try {
                namespaces.createNamespace(NAMESPACE, note);
                return;
            } catch (AlreadyExistsException e) {
                if (get(key).isPresent()) {
                    return;
                }
            }
        }
        namespaces.setProperties(NAMESPACE, note);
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
