/** Reads Kafka topics into tables, exactly once. */
@NullMarked
package dev.firn.queue.kafka;

import org.jspecify.annotations.NullMarked;
