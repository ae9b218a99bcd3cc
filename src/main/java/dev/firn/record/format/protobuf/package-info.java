/** Parses Protobuf schemas, and their messages onto a tape. */
@NullMarked
package dev.firn.record.format.protobuf;

import org.jspecify.annotations.NullMarked;
