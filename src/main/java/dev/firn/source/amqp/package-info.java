/** Reads RabbitMQ queues into tables, and acknowledges after the commit. */
@NullMarked
package dev.firn.source.amqp;

import org.jspecify.annotations.NullMarked;
