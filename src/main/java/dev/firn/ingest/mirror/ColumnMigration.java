package dev.firn.ingest.mirror;

import dev.firn.model.schema.ColumnNames;
import dev.firn.record.debezium.SchemaChange;
import dev.firn.record.debezium.SourceColumn;
import dev.firn.record.debezium.SourceColumn.OldRows;
import dev.firn.record.debezium.SourcePosition;
import dev.firn.record.debezium.SourceSchema;
import dev.firn.record.debezium.SourceTable;
import dev.firn.record.debezium.SourceTable.Decision;
import dev.firn.record.debezium.SourceTable.History;
import dev.firn.record.debezium.TypeChange;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.iceberg.types.Type;
import org.apache.iceberg.types.Types;
import org.jspecify.annotations.Nullable;

/**
 * Plans a mirror's edits for one change of its source's columns, and lists the doubts that the events leave. If there is a
 * doubt, the edits are those that apply once the table's owner accepts the change.
 */
final class ColumnMigration {
    private static final int MAX_FORMER_SCHEMAS = 64;
    private static final int MAX_GONE = 1024;
    private static final String NESTED = "a nested type";
    private static final String CANNOT_CONVERT =
            ", but cannot be converted in this table, so accepting leaves its type as it is";

    /** In which order the two schemas have reached the table. */
    enum Direction {
        /** The table has the earlier schema, and the source has moved on to the later one. */
        FORWARD,
        /** The table has the later schema. An event with the earlier one has come late, and is adapted to the table. */
        LATE
    }

    final MirrorEdits edits;
    /** Each is a clause, such as "column a went while b came". */
    final List<String> doubts = new ArrayList<>();
    /** The renames and values that a stop suggests to the table's owner. */
    final Map<String, String> likelyRenames = new LinkedHashMap<>();

    final Map<String, String> likelyValues = new LinkedHashMap<>();

    private final MirrorMetadata table;
    private final SourceSchema earlier;
    private final SourceSchema later;
    // The position of the event that shows the change, and that of the first event with the table's present schema.
    private final SourcePosition position;
    private final SourcePosition since;
    private final History known;
    private final Direction direction;
    private final Map<String, String> values;
    private final Map<String, String> renames = new HashMap<>();
    private final Set<String> addedAgain = new HashSet<>();
    private final Map<String, String> added = new HashMap<>();
    private final SchemaChange change;

    ColumnMigration(
            MirrorMetadata table,
            SourceSchema earlier,
            SourceSchema later,
            SourcePosition position,
            SourceTable source,
            Direction direction,
            @Nullable Decision decision) {
        this.table = table;
        this.edits = new MirrorEdits();
        this.earlier = earlier;
        this.later = later;
        this.position = position;
        this.since = source.since();
        this.known = source.history();
        this.direction = direction;
        this.values = decision == null ? Map.of() : decision.fill();
        renames.putAll(direction == Direction.LATE ? known.renamesOf(earlier) : renamesByOwner());
        if (decision != null) {
            renames.putAll(decision.rename());
        }
        this.change = SchemaChange.between(earlier, later, renames);
        planRenames();
        change.added().forEach(this::planAdded);
        change.retyped().forEach(this::planRetyped);
        if (direction == Direction.FORWARD) {
            change.removed().forEach(this::planRemoved);
        }
    }

    /** A column in the owner's decision that this change does not involve, or null. A misspelt decision must not be accepted. */
    @Nullable
    String unknownName() {
        Set<String> before = SchemaChange.byName(earlier).keySet();
        Set<String> after = SchemaChange.byName(later).keySet();
        List<String> come =
                change.added().stream().map(SourceColumn::foldedName).toList();
        return Stream.of(
                        renames.keySet().stream()
                                .filter(name -> !before.contains(name)
                                        && !known.renamed().containsKey(name)),
                        renames.values().stream()
                                .filter(name -> !after.contains(ColumnNames.fold(name))
                                        && !known.renamed().containsValue(name)),
                        values.keySet().stream().filter(name -> !come.contains(name)))
                .flatMap(names -> names)
                .findFirst()
                .orElse(null);
    }

    /** The source's history of columns, with this change added. */
    History history() {
        Map<String, String> renamed = new HashMap<>(known.renamed());
        if (direction == Direction.FORWARD) {
            renamed.replaceAll((former, present) -> renames.getOrDefault(ColumnNames.fold(present), present));
        }
        renamed.putAll(renames);
        renamed.entrySet().removeIf(rename -> rename.getKey().equals(ColumnNames.fold(rename.getValue())));
        Set<String> present = SchemaChange.byName(later).keySet();
        Map<String, String> allAdded = stillPresent(known.added(), present);
        allAdded.putAll(added);
        // A column that came back may be older than the event that shows it. It is surely newer than the schema before.
        Map<String, SourcePosition> again = new HashMap<>(known.addedAgain());
        addedAgain.forEach(name -> again.put(name, since));
        known.renamed().forEach((former, name) -> {
            if (addedAgain.contains(ColumnNames.fold(name))) {
                again.put(former, since);
            }
        });
        again.keySet().removeIf(name -> !present.contains(name) && !renamed.containsKey(name));
        Map<String, SourcePosition> addedAt = stillPresent(known.addedAt(), present);
        if (direction == Direction.FORWARD) {
            added.keySet().forEach(name -> addedAt.put(name, position));
        }
        return new History(
                last(
                        MAX_FORMER_SCHEMAS,
                        Stream.concat(known.formerSchemas().stream(), Stream.of(earlier.fingerprint()))),
                last(
                        MAX_GONE,
                        Stream.concat(
                                        known.gone().stream(),
                                        change.removed().stream().map(SourceColumn::foldedName))
                                .filter(name -> !present.contains(name))),
                renamed,
                allAdded,
                again,
                known.first().equals(SourcePosition.UNKNOWN) ? position : known.first(),
                addedAt);
    }

    /** The columns that the owner has already renamed in the mirror, as the source has. */
    private Map<String, String> renamesByOwner() {
        SchemaChange plain = SchemaChange.between(earlier, later, Map.of());
        Map<String, String> made = new HashMap<>();
        for (SourceColumn gone : plain.removed()) {
            String name = table.newNameOf(gone.foldedName());
            if (name != null
                    && plain.added().stream().anyMatch(come -> come.foldedName().equals(ColumnNames.fold(name)))) {
                made.put(gone.foldedName(), name);
            }
        }
        return made;
    }

    private void planRenames() {
        if (direction == Direction.FORWARD) {
            renames.forEach(this::planRename);
        }
        List<String> gone = names(change.removed().stream()
                .filter(column -> !known.gone().contains(column.foldedName()) && !table.hasLost(column.foldedName())));
        // A late schema that lies between two known ones may hold a column under a name that it had only for a while.
        boolean isBetween = known.first().precedes(position);
        List<String> come = names(change.added().stream().filter(column -> isBetween || !isJudged(column)));
        PossibleRenames possible = new PossibleRenames(table, gone, come, names(change.moved().stream()));
        likelyRenames.putAll(possible.among(change.likelyRenames()));
        // An owner who has renamed one column has looked at the change, and is asked again only about a likely rename.
        boolean isReviewed = direction == Direction.FORWARD && !renames.isEmpty() && likelyRenames.isEmpty();
        if (!isReviewed) {
            doubts.addAll(possible.doubts());
        }
    }

    private void planRename(String former, String present) {
        Types.NestedField column = table.column(former);
        Types.NestedField holder = table.column(ColumnNames.fold(present));
        if (hasGivenWay(ColumnNames.fold(present))) {
            addedAgain.add(ColumnNames.fold(present));
            if (column != null && holder != null) {
                edits.drop(holder);
            }
        }
        if (column != null && !column.name().equals(table.rules.columnNameOf(present))) {
            edits.rename(column, table.rules.columnNameOf(present));
        }
    }

    /** Whether the source has dropped the column that had this name, before or with this change. */
    private boolean hasGivenWay(String name) {
        return known.gone().contains(name)
                || (SchemaChange.displaced(earlier, renames).contains(name)
                        && SchemaChange.between(earlier, later, Map.of()).moved().stream()
                                .anyMatch(column -> column.foldedName().equals(name)));
    }

    private void planAdded(SourceColumn column) {
        String name = column.foldedName();
        if (isJudged(column)) {
            return;
        }
        added.put(name, History.NULL);
        if (!table.stores(name)) {
            return;
        }
        String label = MigrationStop.listed(List.of(column.name()));
        Types.NestedField existing =
                direction == Direction.LATE || renames.containsKey(name) ? null : table.column(name);
        String value = values.getOrDefault(name, column.oldRows() == OldRows.DEFAULT ? column.defaultValue() : null);
        if (value != null) {
            added.put(name, value);
        } else if (column.oldRows() != OldRows.NULL && !likelyRenames.containsValue(column.name())) {
            doubts.add(
                    column.defaultValue() == null
                            ? "the events do not say what earlier rows hold in the new " + label
                            : "earlier rows have the default of the new optional %s only if it came with the column"
                                    .formatted(label));
            if (column.defaultValue() != null) {
                likelyValues.put(column.name(), column.defaultValue());
            }
        }
        boolean isBack = direction == Direction.FORWARD && known.gone().contains(name);
        if (existing != null && (isBack || (value != null && table.hasRows()))) {
            String what = isBack ? label + " had gone and is back" : "the table already has the new " + label;
            if (table.canDrop(existing) && !table.mirror.key().contains(name)) {
                doubts.add(what + ", and accepting "
                        + (isBack ? "that clears its old values" : "gives all its rows the default"));
                edits.drop(existing);
            } else {
                doubts.add(what
                        + ", but it cannot be rewritten in this table, so accepting leaves its values as they are");
            }
        }
        if (isBack) {
            addedAgain.add(name);
        }
    }

    private void planRetyped(SchemaChange.Retyped retyped) {
        String name = retyped.after().foldedName();
        Type.PrimitiveType from = retyped.before().icebergType();
        Type.PrimitiveType to = retyped.after().icebergType();
        Types.NestedField column = table.column(name);
        if (renames.containsKey(retyped.before().foldedName())
                && table.column(retyped.before().foldedName()) != null) {
            column = table.column(retyped.before().foldedName());
        }
        boolean isForward = direction == Direction.FORWARD;
        if (!table.stores(name) || (isForward && column != null && column.type().equals(to))) {
            return;
        }
        String what = "%s has changed from %s to %s"
                .formatted(
                        MigrationStop.listed(List.of(retyped.after().name())),
                        Objects.toString(from, NESTED),
                        Objects.toString(to, NESTED));
        if (from == null || to == null) {
            doubts.add(what + CANNOT_CONVERT);
            return;
        }
        boolean isClear = TypeChange.of(from, to) != TypeChange.UNKNOWN;
        if (!isClear) {
            doubts.add(what + ", and the events do not say what became of its old values");
        }
        if (!isForward
                || column == null
                || table.rules.replaces(name)
                || !column.type().isPrimitiveType()
                || !table.followsSource(column, retyped.before())) {
            return;
        }
        TypeChange needed = TypeChange.of(column.type().asPrimitiveType(), to);
        if (needed == TypeChange.PROMOTION) {
            edits.setType(table.rules.columnNameOf(retyped.after().name()), to);
        } else if (needed == TypeChange.WIDENING || !isClear) {
            if (table.canConvert(column)) {
                edits.convert(column, to);
            } else {
                doubts.add(what + CANNOT_CONVERT);
            }
        }
    }

    private void planRemoved(SourceColumn source) {
        Types.NestedField column = table.column(source.foldedName());
        if (column != null && column.isRequired() && !table.mirror.key().contains(source.foldedName())) {
            edits.makeOptional(column.name());
        }
    }

    /** Whether the table has already handled this column's addition, so that a late event without it is no news. */
    private boolean isJudged(SourceColumn column) {
        return direction == Direction.LATE && known.added().containsKey(column.foldedName());
    }

    private <T> Map<String, T> stillPresent(Map<String, T> byName, Set<String> present) {
        Map<String, T> kept = new HashMap<>(byName);
        if (direction == Direction.FORWARD) {
            kept.keySet().removeAll(SchemaChange.displaced(earlier, renames));
            kept.keySet().removeAll(renames.keySet());
            renames.forEach((former, name) -> {
                if (byName.containsKey(former)) {
                    kept.put(ColumnNames.fold(name), byName.get(former));
                }
            });
        }
        kept.keySet().retainAll(present);
        return kept;
    }

    private static List<String> names(Stream<SourceColumn> columns) {
        return columns.map(SourceColumn::name).toList();
    }

    private static List<String> last(int count, Stream<String> values) {
        List<String> all = values.distinct().toList();
        return all.subList(Math.max(0, all.size() - count), all.size());
    }
}
