/** What the Kafka and RabbitMQ listeners share: their threads, their way into ingest, and their status. */
@NullMarked
package dev.firn.source;

import org.jspecify.annotations.NullMarked;
