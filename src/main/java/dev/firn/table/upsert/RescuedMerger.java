package dev.firn.table.upsert;

import dev.firn.model.vector.BytesVector;
import dev.firn.record.rescued.RescuedEntries;
import dev.firn.runtime.memory.Reservation;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.Types;

/** Merges the rescued values of patches and their row. A rescued value stays until a later patch gives its field. */
final class RescuedMerger {
    private final Types.StructType row;
    // The fields that the patches after the source at hand give.
    private final Set<Integer> given = new HashSet<>();
    // Those of them that are replaced with all that is in them: all but structs that are sent as objects.
    private final Set<Integer> replaced = new HashSet<>();

    private RescuedMerger(Types.StructType row) {
        this.row = row;
    }

    /** Adds the merged object, if it has any value. The sources are as {@link RowMerger#add} takes them. */
    static void add(
            Schema schema,
            int position,
            List<RowMerger.Source> sources,
            BytesVector target,
            int slot,
            Reservation memory) {
        RescuedMerger later = new RescuedMerger(schema.asStruct());
        try (RescuedEntries entries = new RescuedEntries(memory)) {
            Deque<Map<String, byte[]>> oldestFirst = new ArrayDeque<>();
            for (RowMerger.Source source : sources) {
                if (source.struct().filled(position) instanceof BytesVector values && source.hasValue(position)) {
                    oldestFirst.push(entries.read(values, values.indexOf(source.index()), later::leaves));
                }
                if (source.given() != null) {
                    later.given.addAll(source.given());
                    source.forEachReplaced(later.row, later.replaced::add);
                }
            }
            Map<String, byte[]> merged = new LinkedHashMap<>();
            oldestFirst.forEach(merged::putAll);
            entries.write(merged.values(), target, slot);
        }
    }

    /** Whether the later patches neither give the field that these names lead to, nor replace one around it. */
    private boolean leaves(List<String> steps) {
        Types.StructType type = row;
        for (String step : steps) {
            Types.NestedField field = type.field(step);
            field = field != null ? field : type.caseInsensitiveField(step);
            if (field == null || !given.contains(field.fieldId())) {
                return true;
            }
            if (replaced.contains(field.fieldId())) {
                return false;
            }
            type = field.type().asStructType();
        }
        return steps.isEmpty();
    }
}
