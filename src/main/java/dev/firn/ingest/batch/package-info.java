/** What a source hands to ingestion, and what it gets back. */
@NullMarked
package dev.firn.ingest.batch;

import org.jspecify.annotations.NullMarked;
