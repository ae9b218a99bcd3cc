/** Sends a table's dead letters through ingestion again. */
@NullMarked
package dev.firn.source.replay;

import org.jspecify.annotations.NullMarked;
