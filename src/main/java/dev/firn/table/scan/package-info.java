/** Reads the live rows of a table's data files into vectors: deletes applied, in the schema asked for, within the memory budget. */
@NullMarked
package dev.firn.table.scan;

import org.jspecify.annotations.NullMarked;
