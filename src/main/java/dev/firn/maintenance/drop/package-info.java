/** Drops tables and, on request, deletes their files. */
@NullMarked
package dev.firn.maintenance.drop;

import org.jspecify.annotations.NullMarked;
