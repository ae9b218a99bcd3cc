/** Parses JSON and NDJSON onto a tape. */
@NullMarked
package dev.firn.record.format.json;

import org.jspecify.annotations.NullMarked;
