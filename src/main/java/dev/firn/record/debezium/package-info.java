/** Debezium's change events and Kafka Connect's types, from one tape to another. */
@NullMarked
package dev.firn.record.debezium;

import org.jspecify.annotations.NullMarked;
