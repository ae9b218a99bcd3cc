package dev.firn.ingest.mirror;

import dev.firn.model.schema.ColumnNames;
import dev.firn.model.schema.FieldRules;
import dev.firn.model.table.FirnTableProperties;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** The columns that went, came or moved in one change of a source table. Events cannot tell that from a rename. */
record PossibleRenames(MirrorMetadata table, List<String> gone, List<String> come, List<String> moved) {
    /** Those of the renames that are between these columns. */
    Map<String, String> among(Map<String, String> renames) {
        Map<String, String> possible = new LinkedHashMap<>(renames);
        possible.keySet().retainAll(gone);
        possible.values().removeIf(name -> !come.contains(name) && !moved.contains(name));
        return possible;
    }

    /** Clauses for the reason of a stop. There are none if the mirror stores none of the columns. */
    List<String> doubts() {
        List<String> doubts = new ArrayList<>();
        addDoubt(doubts, come, "came");
        addDoubt(doubts, moved, "changed places");
        if (!doubts.isEmpty()) {
            addMasked(doubts, FirnTableProperties.IGNORE_FIELDS, FieldRules.Fate::isIgnored);
            addMasked(doubts, FirnTableProperties.HASH, FieldRules.Fate::isHashed);
        }
        return doubts;
    }

    private void addMasked(List<String> doubts, String property, Predicate<FieldRules.Fate> isMasked) {
        List<String> masked = gone.stream()
                .filter(name -> isMasked.test(table.rules.fateOf(name)))
                .toList();
        if (!masked.isEmpty()) {
            doubts.add("%s has %s, whose values will be stored unless you first add any new name to it"
                    .formatted(property, MigrationStop.listed(masked)));
        }
    }

    private void addDoubt(List<String> doubts, List<String> successors, String verb) {
        if (!gone.isEmpty() && !successors.isEmpty() && (storesAny(gone) || storesAny(successors))) {
            doubts.add("%s went while %s %s"
                    .formatted(MigrationStop.listed(gone), MigrationStop.listed(successors), verb));
        }
    }

    private boolean storesAny(List<String> names) {
        return names.stream().anyMatch(name -> table.stores(ColumnNames.fold(name)));
    }
}
