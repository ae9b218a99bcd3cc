/** Reads Parquet files, Firn's own and other engines', a column at a time into vectors. */
@NullMarked
package dev.firn.storage.parquet.reader;

import org.jspecify.annotations.NullMarked;
