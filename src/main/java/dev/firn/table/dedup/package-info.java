/** Exactly once: checks idempotency keys, source offsets and the schema against the table, in the rows' commit. */
@NullMarked
package dev.firn.table.dedup;

import org.jspecify.annotations.NullMarked;
