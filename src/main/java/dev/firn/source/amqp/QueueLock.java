package dev.firn.source.amqp;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import java.io.IOException;
import java.util.Map;
import java.util.UUID;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Makes one replica the only reader of a queue. A replica waits while the queue has a consumer. Several may find none
 * at the same moment, so each then declares an exclusive queue as a lock. The broker gives that to one connection only,
 * and deletes it when the connection ends. An exclusive consumer would not do, as quorum queues ignore that flag.
 */
final class QueueLock {
    private static final Logger LOG = LoggerFactory.getLogger(QueueLock.class);

    private final String queue;
    private final String lock;
    private boolean declared;
    private boolean waiting;

    QueueLock(String queue) {
        this.queue = queue;
        // The lock is named by a digest, as the queue's own name may take all of the 255 bytes that a name can have.
        this.lock = "firn.lock." + UUID.nameUUIDFromBytes(queue.getBytes(UTF_8));
    }

    /** Returns whether this replica may read the queue. */
    boolean tryAcquire(Connection connection) throws IOException {
        boolean acquired = !hasConsumer(connection) && declare(connection);
        if (!acquired && !waiting) {
            LOG.info("Queue {} must be read in order and has another consumer, so this replica stands by", queue);
        }
        waiting = !acquired;
        return acquired;
    }

    /** Call this once the channel that read the queue is closed, and so has given its messages back. */
    void release(Connection connection) throws IOException {
        if (declared && connection.isOpen()) {
            Channel channel = connection.createChannel();
            try {
                channel.queueDelete(lock);
            } finally {
                channel.abort();
            }
        }
        declared = false;
    }

    private boolean hasConsumer(Connection connection) throws IOException {
        Channel channel = connection.createChannel();
        try {
            return channel.consumerCount(queue) > 0;
        } catch (IOException e) {
            // The lock decides alone. If the queue is missing, subscribing reports that.
            LOG.debug("Cannot count the consumers of {}", queue, e);
            return false;
        } finally {
            channel.abort();
        }
    }

    private boolean declare(Connection connection) throws IOException {
        Channel channel = connection.createChannel();
        try {
            channel.queueDeclare(lock, false, true, false, Map.of("x-queue-type", "classic"));
            declared = true;
            return true;
        } catch (IOException e) {
            int code = BrokerFailures.refusal(e).orElseThrow(() -> e).getReplyCode();
            if (code == AMQP.RESOURCE_LOCKED) {
                return false;
            }
            if (code != AMQP.ACCESS_REFUSED) {
                throw e;
            }
            LOG.info("Cannot declare {}, so only its count of consumers keeps other replicas from {}", lock, queue);
            return true;
        } finally {
            channel.abort();
        }
    }
}
