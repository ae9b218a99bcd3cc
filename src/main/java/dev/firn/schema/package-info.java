/** Inference, evolution, declarations, and the one set of value conversions that all formats share. */
@NullMarked
package dev.firn.schema;

import org.jspecify.annotations.NullMarked;
