/** Gives manifests and manifest lists Avro blocks of a bounded size. */
@NullMarked
package dev.firn.manifest;

import org.jspecify.annotations.NullMarked;
