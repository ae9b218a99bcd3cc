/** One table's durable state: its commits, receipts, keys, deletes and dead letters. */
@NullMarked
package dev.firn.table;

import org.jspecify.annotations.NullMarked;
