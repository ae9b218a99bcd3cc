package dev.firn.model.table;

import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.Map;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.iceberg.Schema;
import org.apache.iceberg.Table;
import org.apache.iceberg.UpdateProperties;
import org.jspecify.annotations.Nullable;

/**
 * The field ids of the columns whose types Firn chose from records, and that nobody has declared since. A table keeps
 * them as ranges, such as {@code 1-12,15}. Immutable.
 */
public final class InferredColumns {
    public static final InferredColumns NONE = new InferredColumns(new BitSet());

    // Six digits bound the set's size. A column with a higher id counts as declared.
    private static final Pattern RANGE = Pattern.compile("\\b(\\d{1,6})(?:-(\\d{1,6}))?\\b");
    private static final int MAX_ID = 999_999;

    private final BitSet ids;

    private InferredColumns(BitSet ids) {
        this.ids = ids;
    }

    /** Those that a table's properties name. */
    public static InferredColumns of(Map<String, String> properties) {
        BitSet ids = new BitSet();
        Matcher range = RANGE.matcher(properties.getOrDefault(FirnTableProperties.INFERRED_COLUMNS, ""));
        while (range.find()) {
            int first = Integer.parseInt(range.group(1));
            int last = range.group(2) == null ? first : Integer.parseInt(range.group(2));
            ids.set(first, Math.max(first, last + 1));
        }
        return new InferredColumns(ids);
    }

    public boolean contains(int fieldId) {
        return fieldId >= 0 && ids.get(fieldId);
    }

    public boolean containsAll(InferredColumns other) {
        BitSet missing = (BitSet) other.ids.clone();
        missing.andNot(ids);
        return missing.isEmpty();
    }

    /**
     * Returns this set plus the columns that the evolved schema has added: those with ids above {@code lastColumnId}.
     */
    public InferredColumns withAdded(int lastColumnId, Schema evolved) {
        return with(IntStream.rangeClosed(lastColumnId + 1, evolved.highestFieldId())
                .boxed()
                .toList());
    }

    public InferredColumns with(Collection<Integer> fieldIds) {
        BitSet more = (BitSet) ids.clone();
        fieldIds.stream().filter(id -> id <= MAX_ID).forEach(more::set);
        return new InferredColumns(more);
    }

    public InferredColumns without(Collection<Integer> fieldIds) {
        BitSet fewer = (BitSet) ids.clone();
        fieldIds.forEach(fewer::clear);
        return new InferredColumns(fewer);
    }

    /** Returns a copy of the table properties in which this set is stored as the inferred columns. */
    public Map<String, String> addTo(Map<String, String> properties) {
        Map<String, String> all = new HashMap<>(properties);
        all.compute(FirnTableProperties.INFERRED_COLUMNS, (key, old) -> ids.isEmpty() ? null : toString());
        return all;
    }

    /**
     * Stores this set in the table's properties, if they differ. On a staged table, that is published together with the
     * change of its schema.
     */
    public void commitTo(Table table) {
        if (!equals(of(table.properties()))) {
            UpdateProperties update = table.updateProperties();
            String key = FirnTableProperties.INFERRED_COLUMNS;
            (ids.isEmpty() ? update.remove(key) : update.set(key, toString())).commit();
        }
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof InferredColumns columns && ids.equals(columns.ids);
    }

    @Override
    public int hashCode() {
        return ids.hashCode();
    }

    @Override
    public String toString() {
        StringJoiner ranges = new StringJoiner(",");
        int first = ids.nextSetBit(0);
        while (first >= 0) {
            int last = ids.nextClearBit(first) - 1;
            ranges.add(first == last ? Integer.toString(first) : first + "-" + last);
            first = ids.nextSetBit(last + 1);
        }
        return ranges.toString();
    }
}
