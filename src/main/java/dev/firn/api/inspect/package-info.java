/** Read-only views of a table, and the check of its files. */
@NullMarked
package dev.firn.api.inspect;

import org.jspecify.annotations.NullMarked;
