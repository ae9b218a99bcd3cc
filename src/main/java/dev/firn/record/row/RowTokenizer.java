package dev.firn.record.row;

import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.ColumnVector;
import dev.firn.model.vector.ReservedBatch;
import dev.firn.model.vector.StructVector;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.record.rescued.RescuedTree;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.MemoryBudget;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.apache.iceberg.types.Types;

/** Puts a row back on a tape as a record that would give it, with its rescued values in their own fields. */
public final class RowTokenizer {
    private RowTokenizer() {}

    /**
     * Calls {@code use} with the record on a tape that lasts only for that call.
     *
     * @param given the fields that a patch sets, which the record has even where they are null
     */
    public static <T> T read(
            ColumnBatch rows, int row, Set<Integer> given, MemoryBudget budget, Function<Tape, T> use) {
        List<Types.NestedField> columns = rows.schema().columns();
        int rescuedAt = RescuedColumn.of(rows.schema()).map(columns::indexOf).orElse(-1);
        try (ReservedBatch copy = ReservedBatch.empty(rows.schema(), budget);
                Tape tape = new Tape(copy.memory());
                RescuedTree tree = new RescuedTree(column -> true, copy.memory())) {
            copy.batch().addRows(rows, row, row + 1);
            StructVector root = copy.batch().root();
            RescuedTree.Node rescued = null;
            if (rescuedAt >= 0 && root.filled(rescuedAt) instanceof BytesVector values && values.size() > 0) {
                rescued = tree.read(values, 0);
                root.replace(rescuedAt, ColumnVector.of(Types.StringType.get(), copy.memory()));
            }
            VectorTokenizer tokenizer = new VectorTokenizer(tape, tree.tape);
            tokenizer.stateNulls(given);
            tokenizer.read(rows.schema().asStruct(), root, 0, rescued);
            return use.apply(tape);
        }
    }
}
