/** Changes of a column's type that Iceberg cannot make in place: their state in the table, and the schemas that they pass through. */
@NullMarked
package dev.firn.table.conversion;

import org.jspecify.annotations.NullMarked;
