/** What the Kafka and RabbitMQ routes share: their threads, their status and their headers. */
@NullMarked
package dev.firn.source;

import org.jspecify.annotations.NullMarked;
