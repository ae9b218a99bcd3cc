/** The column that keeps, as JSON, the values that have no other place in a row. */
@NullMarked
package dev.firn.record.rescued;

import org.jspecify.annotations.NullMarked;
