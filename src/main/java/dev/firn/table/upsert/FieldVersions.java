package dev.firn.table.upsert;

import dev.firn.record.rescued.RescuedColumn;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.IntConsumer;
import org.apache.iceberg.Schema;
import org.apache.iceberg.types.TypeUtil;
import org.apache.iceberg.types.Types;

/**
 * Which fields of one row were given by patches since the row was last sent whole, and with which versions. That tells
 * what is left of a change that comes after patches with a higher version.
 *
 * <p>It is built from facts, in the order of their commits. A fact is a tag and a version. The tag is {@link #REPLACED},
 * {@link #MERGED}, or a set of fields that a patch gave: the upper half is 1 + their ids divided by 32, and the lower
 * half has a bit for each remainder.
 */
final class FieldVersions {
    /** The row was whole at this version, so all earlier facts are void. */
    static final long REPLACED = 0;

    /** A late upsert with this version has set all fields but those of newer patches. */
    static final long MERGED = 1;

    static final Verdict CANNOT_MERGE = new Verdict.Refuse(
            "Cannot merge this record into its row, which has a higher version but may lack some of its values: send what is still current again with the row's version, and discard it");

    private final Schema schema;
    private final int versionId;
    // By its tag, the highest version with which a set of fields was given.
    private final Map<Long, Long> patches = new HashMap<>();
    private long wholeVersion = KeyHasher.NO_VERSION;
    private long newestVersion = KeyHasher.NO_VERSION;
    // The oldest facts expire first. No patch with a higher version than this is among those.
    private long completeAbove = Long.MAX_VALUE;

    FieldVersions(Schema schema, int versionId) {
        this.schema = schema;
        this.versionId = versionId;
    }

    /** The tags of the fields that a patch replaces. The column of rescued values is among them if it has any. */
    static List<Long> tagsOf(RowMerger.Source patch, Schema schema) {
        Map<Integer, Long> byBlock = new TreeMap<>();
        IntConsumer add = id -> byBlock.merge(id / Integer.SIZE, tagOf(id), (one, other) -> one | other);
        patch.forEachReplaced(schema.asStruct(), add);
        rescuedColumnOf(patch, schema).ifPresent(column -> add.accept(column.fieldId()));
        return List.copyOf(byBlock.values());
    }

    /** Whether this can be a tag in a table with field ids up to this one. */
    static boolean isTag(long tag, int lastColumnId) {
        return tag >>> Integer.SIZE <= tagOf(lastColumnId) >>> Integer.SIZE;
    }

    void add(long tag, long version) {
        if (tag == REPLACED) {
            patches.clear();
            wholeVersion = version;
            newestVersion = version;
            completeAbove = Long.MIN_VALUE;
        } else if (tag == MERGED) {
            wholeVersion = Math.max(wholeVersion, version);
        } else {
            patches.merge(tag, version, Math::max);
            newestVersion = Math.max(newestVersion, version);
            // Only a patch that was not late sets the version column, and no change before it had a higher version.
            if (hasField(tag, versionId)) {
                completeAbove = Math.min(completeAbove, version);
            }
        }
    }

    /** Whether the facts are about the row with this version. An upsert with a higher one leaves no fact. */
    boolean describes(long rowVersion) {
        return (!patches.isEmpty() || completeAbove == Long.MIN_VALUE) && newestVersion == rowVersion;
    }

    /** Whether the facts could pass for those of a whole row with this version, or of a later row. */
    boolean mustEndAt(long version) {
        return !patches.isEmpty() ? newestVersion >= version : newestVersion > version;
    }

    /** What becomes of an upsert or a patch with a lower version than that of the row which the facts describe. */
    Verdict judge(RowMerger.Source change, long version) {
        if (version < wholeVersion || (version == wholeVersion && change.given() == null)) {
            return Verdict.SUPERSEDE;
        }
        // A patch with the same version counts as newer, so that one which is sent again changes nothing.
        Set<Integer> overtaken = givenFrom(version);
        Set<Integer> left = new HashSet<>();
        if (!select(change, schema.asStruct(), overtaken, left)) {
            return CANNOT_MERGE;
        }
        // Rescued values may have no column, and then no version is known for them.
        Optional<Types.NestedField> rescued = rescuedColumnOf(change, schema);
        if (rescued.isPresent()) {
            return left.isEmpty() && wasGivenAt(rescued.get().fieldId(), version) ? Verdict.SUPERSEDE : CANNOT_MERGE;
        }
        if (left.isEmpty()) {
            return Verdict.SUPERSEDE;
        }
        return version > completeAbove && overtaken.stream().allMatch(this::isPlainColumn)
                ? new Verdict.Merge(left)
                : CANNOT_MERGE;
    }

    /**
     * Collects the fields that a change gives and that are not overtaken. Returns false if it clears a struct in which a
     * newer patch has given a field.
     */
    private static boolean select(
            RowMerger.Source change, Types.StructType type, Set<Integer> overtaken, Set<Integer> left) {
        for (int position = 0; position < type.fields().size(); position++) {
            Types.NestedField field = type.fields().get(position);
            if (!change.gives(field) || overtaken.contains(field.fieldId()) || RowMerger.isRescuedColumn(field)) {
                continue;
            }
            RowMerger.Source part = change.part(position);
            int before = left.size();
            if (part != null
                    ? !select(part, field.type().asStructType(), overtaken, left)
                    : field.type().isStructType() && !Collections.disjoint(overtaken, idsIn(field))) {
                return false;
            }
            if (part == null || left.size() > before) {
                left.add(field.fieldId());
            }
        }
        return true;
    }

    private static Set<Integer> idsIn(Types.NestedField struct) {
        return TypeUtil.indexById(struct.type().asStructType()).keySet();
    }

    /** A field that is gone may have been converted, and so may be any of the present ones under a new id. */
    private boolean isPlainColumn(int fieldId) {
        Types.NestedField field = schema.findField(fieldId);
        return field != null && !RowMerger.isRescuedColumn(field);
    }

    /** The fields that patches with this version or a higher one have given. */
    private Set<Integer> givenFrom(long version) {
        Set<Integer> ids = new HashSet<>();
        patches.forEach((tag, given) -> {
            int firstId = ((int) (tag >>> Integer.SIZE) - 1) * Integer.SIZE;
            for (int bits = given >= version ? tag.intValue() : 0; bits != 0; bits &= bits - 1) {
                ids.add(firstId + Integer.numberOfTrailingZeros(bits));
            }
        });
        return ids;
    }

    private boolean wasGivenAt(int fieldId, long version) {
        return patches.entrySet().stream()
                .anyMatch(patch -> patch.getValue() == version && hasField(patch.getKey(), fieldId));
    }

    /** The column of rescued values, if the change has any. */
    private static Optional<Types.NestedField> rescuedColumnOf(RowMerger.Source change, Schema schema) {
        return RescuedColumn.of(schema)
                .filter(column -> change.hasValue(schema.columns().indexOf(column)));
    }

    private static long tagOf(int fieldId) {
        return (fieldId / Integer.SIZE + 1L) << Integer.SIZE | 1L << (fieldId % Integer.SIZE);
    }

    private static boolean hasField(long tag, int fieldId) {
        long field = tagOf(fieldId);
        return tag >>> Integer.SIZE == field >>> Integer.SIZE && ((int) tag & (int) field) != 0;
    }
}
