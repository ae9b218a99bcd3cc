/** Reshapes and masks records between their parser and their columns, as a table's properties say. */
@NullMarked
package dev.firn.record.transform;

import org.jspecify.annotations.NullMarked;
