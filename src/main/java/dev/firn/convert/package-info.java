/** Stores the values on a tape in vectors, exactly or not at all, and infers the columns that a table lacks. */
@NullMarked
package dev.firn.convert;

import org.jspecify.annotations.NullMarked;
