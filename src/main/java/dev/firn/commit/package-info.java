/** The Iceberg commit: one swap decides rows, source positions and receipts together. */
@NullMarked
package dev.firn.commit;

import org.jspecify.annotations.NullMarked;
