/** Parses JSON and NDJSON onto a tape, or straight into rows where a record plainly fits its table. */
@NullMarked
package dev.firn.record.format.json;

import org.jspecify.annotations.NullMarked;
