/** Parses Avro containers and records onto a tape. */
@NullMarked
package dev.firn.record.format.avro;

import org.jspecify.annotations.NullMarked;
