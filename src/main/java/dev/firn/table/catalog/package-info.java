/** Opens the configured Iceberg catalog, and gives each table a pointer that can be swapped exactly once. */
@NullMarked
package dev.firn.table.catalog;

import org.jspecify.annotations.NullMarked;
