/** Reads Kafka topics into tables, exactly once. */
@NullMarked
package dev.firn.source.kafka;

import org.jspecify.annotations.NullMarked;
