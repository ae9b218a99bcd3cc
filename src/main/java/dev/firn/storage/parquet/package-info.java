/** Turns column batches into partitioned Parquet data files. */
@NullMarked
package dev.firn.storage.parquet;

import org.jspecify.annotations.NullMarked;
