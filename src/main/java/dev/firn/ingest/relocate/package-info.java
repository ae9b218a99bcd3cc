/** Makes a data directory that was moved or copied that of its new path. */
@NullMarked
package dev.firn.ingest.relocate;

import org.jspecify.annotations.NullMarked;
