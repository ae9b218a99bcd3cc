package dev.firn.record.inference;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.RepeatedVector;
import dev.firn.runtime.text.Excerpts;
import java.util.List;
import java.util.Optional;
import org.apache.iceberg.types.Types;

/** Tells the sender of a new table that its records look like batches, each of which has become one row. */
public final class EnvelopeWarning {
    private static final int MAX_ENVELOPE_FIELDS = 4;

    private EnvelopeWarning() {}

    /** Present if exactly one column is a list of structs, and every row has items in it. */
    public static Optional<String> of(ColumnBatch rows) {
        List<Types.NestedField> columns = rows.schema().columns();
        List<Types.NestedField> lists = columns.stream()
                .filter(column -> column.type().isListType()
                        && column.type().asListType().elementType().isStructType())
                .toList();
        if (lists.size() != 1
                || rows.rows() == 0
                || !(rows.root().filled(columns.indexOf(lists.get(0))) instanceof RepeatedVector items)) {
            return Optional.empty();
        }
        // A record with much of its own beside the array, such as an order with its lines, is no envelope.
        boolean isEnvelope = items.size() == rows.rows()
                && columns.size() - 1
                        <= Math.max(
                                MAX_ENVELOPE_FIELDS,
                                lists.get(0)
                                        .type()
                                        .asListType()
                                        .elementType()
                                        .asStructType()
                                        .fields()
                                        .size());
        return isEnvelope
                ? Optional.of(
                        "Each record holds one array of objects, %s, and became one row: to store a row for each item, set %s to that name"
                                .formatted(Excerpts.of(lists.get(0).name()), FirnTableProperties.UNWRAP))
                : Optional.empty();
    }
}
