package dev.firn.table.upsert;

import dev.firn.model.vector.ColumnBatch;
import dev.firn.model.vector.RowChanges;

/** The records of one batch for an upsert table, and what each does. */
public record ChangeBatch(ColumnBatch rows, RowChanges changes) {}
