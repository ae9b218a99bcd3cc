/** Parses CSV and TSV onto a tape. */
@NullMarked
package dev.firn.record.format.csv;

import org.jspecify.annotations.NullMarked;
