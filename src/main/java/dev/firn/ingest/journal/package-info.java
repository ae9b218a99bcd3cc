/** Acknowledges the batches of busy tables from the journal, and commits them in rounds. */
@NullMarked
package dev.firn.ingest.journal;

import org.jspecify.annotations.NullMarked;
