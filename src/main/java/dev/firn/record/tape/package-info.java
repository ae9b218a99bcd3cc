/** The tape: one record as a flat run of tokens, into which every format is parsed. */
@NullMarked
package dev.firn.record.tape;

import org.jspecify.annotations.NullMarked;
