package dev.firn.record.debezium;

import dev.firn.model.schema.ColumnNames;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * How one schema of a source table differs from an earlier one.
 *
 * @param moved those that now follow a column which they preceded, as one does that was dropped for another to take its name
 * @param likelyRenames the name of each column that went, to that of one of its type that came or moved to its place
 */
public record SchemaChange(
        List<SourceColumn> removed,
        List<SourceColumn> added,
        List<SourceColumn> moved,
        List<Retyped> retyped,
        Map<String, String> likelyRenames) {

    /** A column that both schemas have, with different types. */
    public record Retyped(SourceColumn before, SourceColumn after) {}

    /** A column that only one of the schemas has. Its place is the number of shared columns that come before it. */
    private record Placed(SourceColumn column, int place) {}

    /** The renames give the new name for each folded former one. */
    public static SchemaChange between(SourceSchema earlier, SourceSchema later, Map<String, String> renames) {
        Map<String, SourceColumn> before = new LinkedHashMap<>();
        Set<String> displaced = displaced(earlier, renames);
        earlier.columns().stream()
                .filter(column -> !displaced.contains(column.foldedName()))
                .forEach(column -> before.putIfAbsent(
                        ColumnNames.fold(renames.getOrDefault(column.foldedName(), column.name())), column));
        Map<String, SourceColumn> after = byName(later);
        List<Retyped> retyped = new ArrayList<>();
        after.forEach((name, column) -> {
            SourceColumn old = before.get(name);
            if (old != null
                    && old.type() != null
                    && column.type() != null
                    && !old.type().equals(column.type())) {
                retyped.add(new Retyped(old, column));
            }
        });
        List<Placed> removed = onlyIn(before, after);
        List<Placed> added = onlyIn(after, before);
        List<SourceColumn> moved = moved(before, after);
        return new SchemaChange(columns(removed), columns(added), moved, retyped, likelyRenames(removed, added, moved));
    }

    /**
     * The folded names that renamed columns of this schema take, unless the name is itself renamed away. A column that
     * had such a name in the schema has been replaced by the renamed one.
     */
    public static Set<String> displaced(SourceSchema schema, Map<String, String> renames) {
        return schema.columns().stream()
                .map(column -> renames.get(column.foldedName()))
                .filter(Objects::nonNull)
                .map(ColumnNames::fold)
                .filter(name -> !renames.containsKey(name))
                .collect(Collectors.toSet());
    }

    /** The columns by their folded names, in their order. */
    public static Map<String, SourceColumn> byName(SourceSchema schema) {
        Map<String, SourceColumn> columns = new LinkedHashMap<>();
        schema.columns().forEach(column -> columns.putIfAbsent(column.foldedName(), column));
        return columns;
    }

    private static List<Placed> onlyIn(Map<String, SourceColumn> these, Map<String, SourceColumn> others) {
        List<Placed> only = new ArrayList<>();
        int shared = 0;
        for (Map.Entry<String, SourceColumn> column : these.entrySet()) {
            if (others.containsKey(column.getKey())) {
                shared++;
            } else {
                only.add(new Placed(column.getValue(), shared));
            }
        }
        return only;
    }

    private static List<SourceColumn> moved(Map<String, SourceColumn> before, Map<String, SourceColumn> after) {
        Map<String, Integer> places = new HashMap<>();
        before.keySet().forEach(name -> places.put(name, places.size()));
        List<SourceColumn> moved = new ArrayList<>();
        int reached = 0;
        for (Map.Entry<String, SourceColumn> column : after.entrySet()) {
            int place = places.getOrDefault(column.getKey(), reached);
            if (place < reached) {
                moved.add(column.getValue());
            }
            reached = Math.max(reached, place);
        }
        return moved;
    }

    private static Map<String, String> likelyRenames(
            List<Placed> removed, List<Placed> added, List<SourceColumn> moved) {
        Map<String, String> renames = new LinkedHashMap<>();
        Set<String> taken = new HashSet<>();
        for (Placed gone : removed) {
            Stream.concat(
                            added.stream()
                                    .filter(come -> come.place == gone.place)
                                    .map(Placed::column),
                            moved.stream())
                    .filter(come -> !taken.contains(come.name())
                            && (gone.column.type() == null || Objects.equals(come.type(), gone.column.type())))
                    .findFirst()
                    .ifPresent(come -> {
                        renames.put(gone.column.name(), come.name());
                        taken.add(come.name());
                    });
        }
        return renames;
    }

    private static List<SourceColumn> columns(List<Placed> placed) {
        return placed.stream().map(Placed::column).toList();
    }
}
