/** Table names, and the keys of Firn's table properties. */
@NullMarked
package dev.firn.table;

import org.jspecify.annotations.NullMarked;
