/** The one entry that every listener calls. */
@NullMarked
package dev.firn.ingest;

import org.jspecify.annotations.NullMarked;
