/** Names, schemas and rows, which do no I/O. */
@NullMarked
package dev.firn.model;

import org.jspecify.annotations.NullMarked;
