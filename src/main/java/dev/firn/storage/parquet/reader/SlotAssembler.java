package dev.firn.storage.parquet.reader;

import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.RepeatedVector;
import dev.firn.model.vector.StructVector;
import dev.firn.storage.parquet.reader.ColumnPlan.PathField;

/** Turns one column's levels into slots, and adds the structs, lists and maps above it that no earlier column has added. */
final class SlotAssembler {
    private final ColumnPlan plan;
    private final PathField[] path;
    private final ColumnVector[] vectors;
    private final int[] nextSlot;
    private final int last;

    SlotAssembler(ColumnPlan plan, StructVector root) {
        this.plan = plan;
        this.path = plan.path().toArray(new PathField[0]);
        this.vectors = new ColumnVector[path.length];
        this.nextSlot = new int[path.length];
        this.last = path.length - 1;
        ColumnVector parent = root;
        for (int depth = 0; depth < path.length; depth++) {
            parent = partOf(parent, path[depth].position());
            vectors[depth] = parent;
        }
    }

    static ColumnVector partOf(ColumnVector parent, int position) {
        return parent instanceof StructVector struct
                ? struct.field(position)
                : ((RepeatedVector) parent).part(position);
    }

    ColumnVector leaf() {
        return vectors[last];
    }

    /**
     * The fast path for {@code count} entries that all have values, in a column outside any list. Adds the structs
     * above them, and writes their slots to {@code slots}.
     */
    void addPresent(int count, int[] slots) {
        for (int depth = 0; depth < path.length; depth++) {
            int first = nextSlot[depth];
            nextSlot[depth] += count;
            if (depth == last || depth >= plan.builds()) {
                for (int i = 0; i < count; i++) {
                    slots[i] = first + i;
                }
                if (depth >= plan.builds() && vectors[depth] instanceof StructVector struct) {
                    struct.addAll(slots, count);
                }
            }
        }
    }

    /**
     * Adds the entries with these levels. Writes the slots of those that have values to {@code slots}, and returns how
     * many those are.
     */
    int add(int[] repetitions, int[] definitions, int from, int to, int[] slots) {
        if (path.length == 1 && plan.promotion() != null) {
            return addTopLevel(definitions, from, to, slots);
        }
        int values = 0;
        for (int i = from; i < to; i++) {
            int slot = addEntry(plan.maxRepetition() == 0 ? 0 : repetitions[i], definitions[i]);
            if (slot >= 0) {
                slots[values++] = slot;
            }
        }
        return values;
    }

    /** Checks that the column agrees with the earlier ones on the structs, lists and maps above it. */
    void finish() {
        for (int depth = 1; depth < path.length; depth++) {
            ColumnVector parent = vectors[depth - 1];
            int slots = parent instanceof RepeatedVector lists ? lists.start(lists.size()) : parent.size();
            InvalidParquetException.check(slots == nextSlot[depth], "its columns disagree on their nesting");
        }
    }

    private int addTopLevel(int[] definitions, int from, int to, int[] slots) {
        int present = plan.maxDefinition();
        int shift = nextSlot[0] - from;
        int values = 0;
        for (int i = from; i < to; i++) {
            slots[values] = shift + i;
            values += definitions[i] == present ? 1 : 0;
        }
        nextSlot[0] += to - from;
        requireValue(path[0], values == to - from);
        return values;
    }

    /** Returns the slot of the entry's value, or -1. */
    private int addEntry(int repetition, int definition) {
        int slot = -1;
        for (int depth = 0; depth < path.length; depth++) {
            PathField field = path[depth];
            if (repetition > field.repetitionLevel()) {
                InvalidParquetException.check(
                        definition >= field.presentLevel() && vectors[depth].size() > 0,
                        "a list goes on that has not begun");
                continue;
            }
            if (definition < field.slotLevel()) {
                return -1;
            }
            slot = nextSlot[depth]++;
            if (depth > plan.builds() && vectors[depth - 1] instanceof RepeatedVector lists) {
                lists.addElement();
            }
            if (definition < field.presentLevel()) {
                requireValue(field, false);
                return -1;
            }
            if (depth >= plan.builds() && vectors[depth] instanceof StructVector struct) {
                struct.add(slot);
            } else if (depth >= plan.builds() && vectors[depth] instanceof RepeatedVector lists) {
                lists.add(slot);
            }
        }
        return plan.promotion() == null ? -1 : slot;
    }

    private static void requireValue(PathField field, boolean present) {
        InvalidParquetException.check(present || !field.required(), "it has a null in a required column");
    }
}
