package dev.firn.api.access;

import dev.firn.model.table.TableName;
import java.util.List;
import java.util.Set;
import org.springframework.util.PatternMatchUtils;

/** Some scopes on the tables that match any of some globs. */
record Grant(Set<Scope> scopes, List<String> tables) {
    private static final String EVERY_TABLE = "*";

    static final Grant EVERYTHING = new Grant(Set.of(Scope.values()), List.of(EVERY_TABLE));

    boolean allows(Scope scope, TableName table) {
        String name = table.toString();
        return scopes.contains(scope) && tables.stream().anyMatch(glob -> PatternMatchUtils.simpleMatch(glob, name));
    }

    boolean allowsEverywhere(Scope scope) {
        return scopes.contains(scope) && tables.contains(EVERY_TABLE);
    }
}
