/** Read-only views of a table, each at a bounded cost. */
@NullMarked
package dev.firn.inspect;

import org.jspecify.annotations.NullMarked;
