/** What this replica knows to be wrong with each table. */
@NullMarked
package dev.firn.table.status;

import org.jspecify.annotations.NullMarked;
