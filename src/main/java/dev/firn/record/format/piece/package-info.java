/** Cuts a stream that is too large for memory into pieces, each of which is a whole message. */
@NullMarked
package dev.firn.record.format.piece;

import org.jspecify.annotations.NullMarked;
