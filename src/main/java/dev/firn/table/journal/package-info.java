/** The SQL tables in which acknowledged batches wait for their commits. This package does not know what an entry holds. */
@NullMarked
package dev.firn.table.journal;

import org.jspecify.annotations.NullMarked;
