/** Turns the bytes of records into rows. */
@NullMarked
package dev.firn.record;

import org.jspecify.annotations.NullMarked;
