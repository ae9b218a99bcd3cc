package dev.firn.source.amqp;

import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Envelope;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.source.driver.SourceLimits;
import dev.firn.testing.Replica;
import org.junit.jupiter.api.Test;

class PrefetchBufferTest {
    private final SourceLimits limits = new SourceLimits(new MemoryBudget(1 << 20), Replica.UNPACED, Ticker.SYSTEM);
    private final PrefetchBuffer buffer = new PrefetchBuffer(null, limits, 100, 10_000, false);

    @Test
    void messageIsHandedBackOnlyOnceTheLimitIsReachedWhateverItsOwnSize() {
        deliver(1, 10);
        deliver(2, 50_000);
        assertThat(buffer.hasOverflowed()).isFalse();

        deliver(3, 10);

        assertThat(buffer.hasOverflowed()).isTrue();
        assertThat(buffer.unacknowledged()).isEqualTo(2);
    }

    private void deliver(long tag, int bytes) {
        buffer.handleDelivery(
                "firn", new Envelope(tag, false, "", "queue"), new AMQP.BasicProperties(), new byte[bytes]);
    }
}
