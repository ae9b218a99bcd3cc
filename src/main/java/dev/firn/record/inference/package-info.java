/** Works out the columns that a table lacks for some records, and those that it must promote. */
@NullMarked
package dev.firn.record.inference;

import org.jspecify.annotations.NullMarked;
