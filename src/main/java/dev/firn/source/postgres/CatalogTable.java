package dev.firn.source.postgres;

import dev.firn.runtime.text.Excerpts;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A source table as PostgreSQL's catalog describes it at one moment.
 *
 * @param filledColumns the numbers of the columns that may have had values from the moment they were added
 * @param unsentColumns the names of generated columns whose values the server does not send
 * @param hasIdentity whether its updates and deletes would still work if it were published
 * @param isMember whether the publication lists it by name
 * @param obstacle why it cannot be mirrored, with the remedy
 */
record CatalogTable(
        TableLayout layout,
        boolean isPartitioned,
        Set<Integer> filledColumns,
        List<String> unsentColumns,
        boolean hasIdentity,
        boolean isMember,
        @Nullable Obstacle obstacle) {

    /** {@code passes} is whether it usually ends without anybody's help. */
    record Obstacle(String reason, boolean passes) {}

    boolean isPublished() {
        return !layout.publishedBy().isEmpty();
    }

    CatalogTable with(Obstacle other) {
        return new CatalogTable(layout, isPartitioned, filledColumns, unsentColumns, hasIdentity, isMember, other);
    }

    /** What a reader of the mirror should know. */
    Optional<String> warning() {
        return unsentColumns.isEmpty()
                ? Optional.empty()
                : Optional.of("The mirror lacks the generated columns %s, as the server does not send their values"
                        .formatted(Excerpts.of(String.join(", ", unsentColumns))));
    }
}
