/** Stores the values on a tape in vectors, exactly or not at all, and infers the columns that a table lacks. */
@NullMarked
package dev.firn.record.value;

import org.jspecify.annotations.NullMarked;
