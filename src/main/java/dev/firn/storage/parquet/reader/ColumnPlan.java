package dev.firn.storage.parquet.reader;

import java.util.List;
import org.apache.parquet.schema.PrimitiveType;
import org.jspecify.annotations.Nullable;

/**
 * How one Parquet column goes into a batch.
 *
 * @param column its place among a row group's columns
 * @param path the fields of the batch from the top down to the last that this column says anything about
 * @param builds the index in {@code path} from which no earlier column shares the fields, so that this column adds
 *     their values
 * @param promotion null if the column is read only to learn which structs are null
 */
record ColumnPlan(
        int column,
        PrimitiveType type,
        int maxDefinition,
        int maxRepetition,
        List<PathField> path,
        int builds,
        @Nullable Promotion promotion) {
    /**
     * One field on the path from a top-level field down to the column.
     *
     * @param position its place in its parent
     * @param slotLevel the definition level from which an entry has a slot in it
     * @param presentLevel the definition level from which that slot has a value
     * @param repetitionLevel the highest repetition level at which an entry begins a new slot in this field
     * @param required whether the table allows no null in it
     */
    record PathField(int position, int slotLevel, int presentLevel, int repetitionLevel, boolean required) {}
}
