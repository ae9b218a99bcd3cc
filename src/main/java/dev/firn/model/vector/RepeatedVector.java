package dev.firn.model.vector;

import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import java.util.List;
import org.apache.iceberg.types.Type;

/** Lists or maps. Each value owns a run of slots in the element column, or in the key and value columns. */
public final class RepeatedVector extends ColumnVector {
    private final List<ColumnVector> parts;
    private int[] ends = new int[0];

    RepeatedVector(Type.NestedType type, Reservation memory) {
        super(memory);
        this.parts = type.fields().stream()
                .map(field -> ColumnVector.of(field.type(), memory))
                .toList();
    }

    /** Adds a list or map that is empty so far. */
    public void add(int slot) {
        if (size == ends.length) {
            ends = grown(ends, size + 1);
        }
        int start = start(size);
        ends[occupy(slot)] = start;
    }

    /** Adds an element, null so far, to the last list or map, and returns its slot. */
    public int addElement() {
        if (ends[size - 1] == Integer.MAX_VALUE) {
            throw new TooLargeException("Cannot hold more than 2^31 elements in one column: send smaller batches");
        }
        return ends[size - 1]++;
    }

    /** Part 0 holds a list's elements or a map's keys, and part 1 a map's values. */
    public ColumnVector part(int position) {
        return parts.get(position);
    }

    /** The first element slot of a value. For {@link #size()}, the number of all element slots. */
    public int start(int index) {
        return index == 0 ? 0 : ends[index - 1];
    }

    public int end(int index) {
        return ends[index];
    }

    @Override
    void expectValues(double times) {
        parts.forEach(part -> part.expect(times));
    }

    @Override
    void recycleValues() {
        ends = VectorArrays.INTS.recycle(ends);
        parts.forEach(ColumnVector::recycle);
    }

    @Override
    void truncated() {
        for (ColumnVector part : parts) {
            part.truncate(start(size));
        }
    }

    @Override
    void copyValues(ColumnVector source, int from, int to, int shift) {
        RepeatedVector lists = (RepeatedVector) source;
        int firstElement = start(size);
        for (int i = from; i < to; i++) {
            add(lists.slot(i) + shift);
            ends[size - 1] += lists.end(i) - lists.start(i);
        }
        for (int position = 0; position < parts.size(); position++) {
            parts.get(position).copySlots(lists.part(position), lists.start(from), lists.start(to), firstElement);
        }
    }
}
