package dev.firn.storage.parquet.reader;

import java.util.List;
import org.apache.parquet.schema.PrimitiveType;
import org.jspecify.annotations.Nullable;

/**
 * How one Parquet column goes into a batch.
 *
 * @param column its place among a row group's columns
 * @param path the fields of the batch from the top down to the last that this column says anything about
 * @param builds from which of those on this is the first column, and so adds their values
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
     * One field on the way.
     *
     * @param position its place in its parent
     * @param slotLevel the definition level from which an entry has a slot in it
     * @param presentLevel the definition level from which that slot has a value
     * @param repetitionLevel the highest at which an entry begins a new slot
     * @param required whether the table allows no null in it
     */
    record PathField(int position, int slotLevel, int presentLevel, int repetitionLevel, boolean required) {}
}
