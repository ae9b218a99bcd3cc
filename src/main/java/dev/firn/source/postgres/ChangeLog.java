package dev.firn.source.postgres;

import dev.firn.model.schema.FieldRules;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.table.TableName;
import dev.firn.record.format.postgres.CopyColumns;
import dev.firn.table.commit.OpenTable;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.iceberg.TableMetadata;

/** Sets up the table that gets a row for each change of a source table. It hides whatever the source's mirror hides. */
record ChangeLog(PostgresContext context, String epoch, TableName name, TableLayout layout) {
    private static final List<String> MASKS = List.of(FirnTableProperties.IGNORE_FIELDS, FirnTableProperties.HASH);

    /** Whether the mirror hides a field that this table does not, as far as this replica has seen. It does no I/O. */
    boolean lacksMasks() {
        return lastSeen(name)
                .flatMap(log ->
                        lastSeen(mirror()).map(mirror -> !withMasks(log, mirror).equals(log)))
                .orElse(false);
    }

    /**
     * The commit that the table needs before it can take changes, if any.
     *
     * @param start where it goes on if it has a gap
     */
    Optional<Runnable> adjustment(Optional<TableMetadata> table, boolean hasGap, LogPosition start) {
        Map<String, String> ofMirror = context.tables()
                .refresh(mirror())
                .map(TableMetadata::properties)
                .orElseGet(() -> context.ddl().newTarget(mirror()).properties());
        boolean begins = hasGap
                || table.flatMap(MirrorState::layoutOf)
                        .filter(known -> known.oid() == layout.oid()
                                && known.publishedBy().equals(layout.publishedBy()))
                        .isEmpty();
        Map<String, String> own = table.map(TableMetadata::properties).orElse(Map.of());
        if (!begins && withMasks(own, ofMirror).equals(own)) {
            return Optional.empty();
        }
        String generation =
                table.flatMap(MirrorState::of).map(MirrorState::generation).orElse("");
        return Optional.of(() -> {
            if (table.isEmpty()) {
                context.ddl().autoCreate(name, MirrorSchema.of(cells(), withMasks(Map.of(), ofMirror)));
            }
            context.tables().get(name).commit(attempt -> {
                TableMetadata base = attempt.base();
                if (FeedPlanner.mayReplace(base, generation)) {
                    attempt.follow(
                            base,
                            base.replaceProperties(withMasks(MirrorSchema.forRoute(base.properties()), ofMirror)));
                    if (begins) {
                        MirrorState.begin(context.route().id(), epoch, layout, start, !generation.isEmpty())
                                .stage(attempt);
                        MirrorState.stageLayout(attempt, layout);
                    }
                }
                return true;
            });
        });
    }

    private List<CopyColumns.Cell> cells() {
        return ChangeLogEncoder.cellsFor(
                layout.columns().stream().map(TableLayout.Column::name).toList(),
                layout.columns().stream().map(TableLayout.Column::type).toList());
    }

    private TableName mirror() {
        return context.route().mirrorOf(layout.schema(), layout.name());
    }

    private Optional<Map<String, String>> lastSeen(TableName table) {
        return context.tables().known(table).flatMap(OpenTable::lastSeen).map(TableMetadata::properties);
    }

    /** The table's own globs stay. It has none of the mirror's renames, so it also masks by the names that are sent. */
    private Map<String, String> withMasks(Map<String, String> own, Map<String, String> ofMirror) {
        Map<String, String> all = new HashMap<>(own);
        FieldRules rules = new FieldRules(ofMirror);
        for (String key : MASKS) {
            Set<String> globs = globs(own, key);
            boolean grows = globs.addAll(globs(ofMirror, key));
            for (String column : layout.mirrorNames()) {
                FieldRules.Fate fate = rules.fateOf(column);
                if (fate.newName() != null
                        && (key.equals(FirnTableProperties.HASH) ? fate.isHashed() : fate.isIgnored())) {
                    grows |= globs.add(column);
                }
            }
            if (grows) {
                all.put(key, String.join(",", globs));
            }
        }
        return all;
    }

    private static Set<String> globs(Map<String, String> properties, String key) {
        return Stream.of(properties.getOrDefault(key, "").split(","))
                .map(String::strip)
                .filter(glob -> !glob.isEmpty())
                .collect(Collectors.toCollection(LinkedHashSet::new));
    }
}
