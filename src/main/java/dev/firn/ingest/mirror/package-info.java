/** Has a table follow the migrations of the database table that it mirrors. */
@NullMarked
package dev.firn.ingest.mirror;

import org.jspecify.annotations.NullMarked;
