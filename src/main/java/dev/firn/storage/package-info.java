/** Files: Parquet, manifests, and the stores that hold them. */
@NullMarked
package dev.firn.storage;

import org.jspecify.annotations.NullMarked;
