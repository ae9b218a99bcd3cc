/** Decoded records in columns, where they came from, and the memory budget that holds them. */
@NullMarked
package dev.firn.batch;

import org.jspecify.annotations.NullMarked;
