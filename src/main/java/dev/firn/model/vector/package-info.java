/** Rows in columns: what decoding and the Parquet reader fill, and the Parquet writer encodes. */
@NullMarked
package dev.firn.model.vector;

import org.jspecify.annotations.NullMarked;
