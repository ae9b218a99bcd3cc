/** Stores a record from a tape as a row, whole or not at all, and converts stored rows to a column's new type. */
@NullMarked
package dev.firn.record.row;

import org.jspecify.annotations.NullMarked;
