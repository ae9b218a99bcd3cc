package dev.firn.source.amqp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.ingest.batch.Origin;
import dev.firn.ingest.batch.SourceBatch;
import java.nio.ByteBuffer;

/** A RabbitMQ queue. In its batches, the key of a message is its {@code message-id}. */
record QueueOrigin(String queue) implements Origin {
    static final String TYPE = "amqp";

    @Override
    public String type() {
        return TYPE;
    }

    @Override
    public String sender() {
        return "amqp queue " + queue;
    }

    @Override
    public String describe(SourceBatch batch, int message, int record) {
        ByteBuffer id = batch.messages().key(message);
        return sender() + (id == null ? "" : ", message-id " + UTF_8.decode(id)) + ", record " + record;
    }
}
