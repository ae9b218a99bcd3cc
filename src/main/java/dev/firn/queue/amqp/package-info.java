/** Reads RabbitMQ queues into tables, and acknowledges after the commit. */
@NullMarked
package dev.firn.queue.amqp;

import org.jspecify.annotations.NullMarked;
