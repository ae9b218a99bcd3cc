package dev.firn.record.rescued;

import dev.firn.model.schema.ColumnNames;
import dev.firn.model.vector.BytesVector;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The rescued values of one stored row. Those under the chosen columns are arranged as a tree, with a node for each
 * step of their JSON Pointers.
 */
public final class RescuedTree implements AutoCloseable {
    private static final int NODE_BYTES = 200;

    /** The place that a pointer, or the start of one, leads to. */
    public static final class Node {
        public final Map<String, Node> children = new LinkedHashMap<>();
        /**
         * The token of the pointer that ends at this node, or -1 if none does. The pointer's value is the next token.
         */
        public int pointer = -1;

        /** The child of exactly this name, or else one that would be read as it. */
        @Nullable
        public Node find(String name) {
            Node exact = children.get(name);
            return exact != null
                    ? exact
                    : children.entrySet().stream()
                            .filter(child -> ColumnNames.fold(child.getKey()).equals(ColumnNames.fold(name)))
                            .map(Map.Entry::getValue)
                            .findFirst()
                            .orElse(null);
        }
    }

    public final Tape tape;

    private final Predicate<String> columns;
    private final Reservation memory;
    private final ScopedReservation nodes;
    private final BitSet removed = new BitSet();

    /** {@code columns} picks top-level columns by their folded names. */
    public RescuedTree(Predicate<String> columns, Reservation memory) {
        this.columns = columns;
        this.tape = new Tape(memory);
        this.memory = memory;
        this.nodes = new ScopedReservation(memory);
    }

    /** Reads a row's JSON, and returns the root. Text that is no JSON object counts as one value, which has no column. */
    public Node read(BytesVector column, int index) {
        nodes.close();
        removed.clear();
        Node root = new Node();
        if (!StoredJsonReader.readObject(column, index, tape, memory)) {
            RescuedColumn.readAsOneValue(column, index, tape);
            return root;
        }
        for (int pointer = 1; pointer < tape.after(0); pointer = tape.after(pointer + 1)) {
            add(root, pointer);
        }
        return root;
    }

    public void remove(Node node) {
        removed.set(node.pointer);
    }

    public boolean isChanged() {
        return !removed.isEmpty();
    }

    /** Adds the values that were not removed. */
    public void copyTo(RescuedValues next) {
        for (int pointer = 1; pointer < tape.after(0); pointer = tape.after(pointer + 1)) {
            if (!removed.get(pointer)) {
                next.add(tape, pointer);
            }
        }
    }

    @Override
    public void close() {
        nodes.close();
        tape.close();
    }

    private void add(Node root, int pointer) {
        long textBytes = 4L * tape.length(pointer);
        nodes.grow(textBytes);
        List<String> steps = RescuedPointers.steps(tape, pointer);
        if (steps.isEmpty() || !columns.test(ColumnNames.fold(steps.get(0)))) {
            nodes.shrink(textBytes);
            return;
        }
        Node node = root;
        for (String step : steps) {
            node = node.children.computeIfAbsent(step, name -> {
                nodes.grow(NODE_BYTES);
                return new Node();
            });
        }
        node.pointer = node.pointer < 0 ? pointer : node.pointer;
    }
}
