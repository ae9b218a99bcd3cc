/** Keeps bad records: staged in the main table's commit, then delivered once to its dead-letter table. */
@NullMarked
package dev.firn.table.deadletter;

import org.jspecify.annotations.NullMarked;
