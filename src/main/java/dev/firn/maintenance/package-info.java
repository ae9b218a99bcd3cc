/** Keeps tables fast and small: compaction, manifest rewrites, snapshot expiry and late deletion. */
@NullMarked
package dev.firn.maintenance;

import org.jspecify.annotations.NullMarked;
