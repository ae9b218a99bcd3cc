/** Converts one token to a column's type, exactly or not at all, and words why a value does not fit. */
@NullMarked
package dev.firn.record.value;

import org.jspecify.annotations.NullMarked;
