/** Splits the batches of one source among many tables. Start with {@link dev.firn.source.routing.Router}. */
@NullMarked
package dev.firn.source.routing;

import org.jspecify.annotations.NullMarked;
