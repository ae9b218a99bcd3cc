/** Checks that a table's files are whole, and finds the way back when its metadata is not. */
@NullMarked
package dev.firn.verify;

import org.jspecify.annotations.NullMarked;
