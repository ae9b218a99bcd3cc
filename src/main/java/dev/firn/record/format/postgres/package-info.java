/** Reads rows in the text format of PostgreSQL's {@code COPY}. */
@NullMarked
package dev.firn.record.format.postgres;

import org.jspecify.annotations.NullMarked;
