/** Mirrors PostgreSQL's tables: a copy under a snapshot, and then the changes from a replication slot. */
@NullMarked
package dev.firn.source.postgres;

import org.jspecify.annotations.NullMarked;
