/** Sends each record to the table that one of its fields names. */
@NullMarked
package dev.firn.source.routing;

import org.jspecify.annotations.NullMarked;
