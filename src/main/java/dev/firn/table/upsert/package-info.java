/** Applies changes by key: a key index that is only a cache, the order of changes, and the deletes that they lead to. */
@NullMarked
package dev.firn.table.upsert;

import org.jspecify.annotations.NullMarked;
