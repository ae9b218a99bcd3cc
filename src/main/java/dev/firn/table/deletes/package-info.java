/** Writes and folds position deletes: Parquet files in format version 2, and deletion vectors from version 3 on. */
@NullMarked
package dev.firn.table.deletes;

import org.jspecify.annotations.NullMarked;
