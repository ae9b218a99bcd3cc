package dev.firn.source.postgres;

import dev.firn.record.format.postgres.CopyColumns;
import dev.firn.record.format.postgres.PostgresType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * What a source table was like when its mirror last matched it: all that decides whether the stream of changes is enough to
 * keep the two equal. Mirrors store this as JSON.
 *
 * @param columns those that the stream sends, in its order
 * @param lastColumn the highest number that a column has ever had
 * @param droppedColumns how many columns the table has ever lost
 * @param key the numbers of the columns that identify a row, or none
 * @param keyOid that of the constraint or index which makes the key unique
 * @param publishedBy changes whenever the table leaves the publication, or the publication's options change
 * @param files by the oid of the table or of each partition, a number for the file that holds its rows. A rewrite gives another, and so does attaching a partition again
 * @param columnVersions changes with any change of a column's definition
 * @param hidesRewrites whether rows can come or go with a new file alone, as when a partition is truncated
 */
record TableLayout(
        long oid,
        String schema,
        String name,
        List<Column> columns,
        int lastColumn,
        int droppedColumns,
        List<Integer> key,
        long keyOid,
        String publishedBy,
        Map<Long, Long> files,
        String columnVersions,
        boolean hidesRewrites) {

    /**
     * @param number stays the same through renames
     * @param labels what else decides how values are printed, such as an enum's labels. More at the end do no harm
     */
    record Column(int number, String name, long typeOid, PostgresType type, List<String> labels) {
        boolean readsAs(Column later) {
            return number == later.number
                    && typeOid == later.typeOid
                    && type.equals(later.type)
                    && labels.size() <= later.labels.size()
                    && labels.equals(later.labels.subList(0, labels.size()));
        }
    }

    /** As {@code schema.table}, for people. */
    String label() {
        return schema + "." + name;
    }

    String sqlName() {
        return SourceConnection.quoted(schema) + "." + SourceConnection.quoted(name);
    }

    boolean isKey(Column column) {
        return key.contains(column.number());
    }

    /** The mirror's names for the columns. */
    List<String> mirrorNames() {
        return MirrorSchema.usableNames(columns.stream().map(Column::name).toList(), List.of());
    }

    List<CopyColumns.Cell> cells() {
        List<String> names = mirrorNames();
        return IntStream.range(0, columns.size())
                .mapToObj(index -> new CopyColumns.Cell(
                        names.get(index), columns.get(index).type()))
                .toList();
    }

    /** The context of rows with these columns. */
    String context() {
        return CopyColumns.context(cells());
    }

    /** Whether a query that was written for this layout still reads the same columns from the same files. */
    boolean isStillIn(TableLayout later) {
        return label().equals(later.label())
                && keepsFilesIn(later)
                && columns.size() <= later.columns.size()
                && IntStream.range(0, columns.size())
                        .allMatch(i -> columns.get(i).readsAs(later.columns.get(i))
                                && columns.get(i)
                                        .name()
                                        .equals(later.columns.get(i).name()));
    }

    /**
     * Why a mirror with this layout must be copied again to match the later one. If this is empty, the later one has the same
     * columns in the same places, perhaps renamed, and perhaps more after them. It may also have more partitions.
     */
    Optional<String> whyCopy(CatalogTable table) {
        TableLayout later = table.layout();
        if (oid != later.oid) {
            return Optional.of("Another source table has taken this name");
        } else if (!publishedBy.equals(later.publishedBy)) {
            return Optional.of("The table was out of the publication, or the publication has changed");
        } else if (droppedColumns != later.droppedColumns) {
            return Optional.of("A column was dropped");
        } else if (!key.equals(later.key) || keyOid != later.keyOid) {
            return Optional.of("The key has changed");
        } else if (columns.size() > later.columns.size()
                || !IntStream.range(0, columns.size())
                        .allMatch(i -> columns.get(i).readsAs(later.columns.get(i)))) {
            return Optional.of("A column's type has changed");
        } else if (later.columns.stream()
                .skip(columns.size())
                .anyMatch(added ->
                        added.number() <= lastColumn || table.filledColumns().contains(added.number()))) {
            return Optional.of("A column was added with values");
        } else if (!keepsFilesIn(later) && (hidesRewrites || !columnVersions.equals(later.columnVersions))) {
            return Optional.of("The table was rewritten, or a partition was detached or emptied");
        }
        return Optional.empty();
    }

    private boolean keepsFilesIn(TableLayout later) {
        return later.files.entrySet().containsAll(files.entrySet());
    }

    /** By their names in the mirror, the names that columns have in a later layout of the same table, where those differ. */
    Map<String, String> renamesIn(TableLayout later) {
        List<String> laterNames = later.mirrorNames();
        Map<Integer, String> byNumber = new HashMap<>();
        IntStream.range(0, laterNames.size())
                .forEach(i -> byNumber.put(later.columns.get(i).number(), laterNames.get(i)));
        List<String> names = mirrorNames();
        Map<String, String> renames = new TreeMap<>();
        for (int i = 0; oid == later.oid && i < names.size(); i++) {
            String name = byNumber.getOrDefault(columns.get(i).number(), names.get(i));
            if (!name.equals(names.get(i))) {
                renames.put(names.get(i), name);
            }
        }
        return renames;
    }

    /** The oids of the partitions that the later layout has and this one lacks. */
    List<Long> partitionsAddedIn(TableLayout later) {
        return later.files.keySet().stream()
                .filter(oid -> !files.containsKey(oid))
                .toList();
    }
}
