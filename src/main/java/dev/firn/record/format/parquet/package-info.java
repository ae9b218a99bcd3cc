/** Parses Parquet files onto a tape. */
@NullMarked
package dev.firn.record.format.parquet;

import org.jspecify.annotations.NullMarked;
