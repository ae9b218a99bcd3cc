/** Group commit: gathers each table's batches into shared files and one swap. */
@NullMarked
package dev.firn.ingest.writer;

import org.jspecify.annotations.NullMarked;
