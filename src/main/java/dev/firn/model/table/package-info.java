/** Table names, and the keys of Firn's table properties. */
@NullMarked
package dev.firn.model.table;

import org.jspecify.annotations.NullMarked;
