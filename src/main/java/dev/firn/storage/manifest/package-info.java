/** Gives manifests and manifest lists Avro blocks of a bounded size. */
@NullMarked
package dev.firn.storage.manifest;

import org.jspecify.annotations.NullMarked;
