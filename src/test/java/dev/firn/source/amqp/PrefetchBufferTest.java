package dev.firn.source.amqp;

import static org.assertj.core.api.Assertions.assertThat;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Envelope;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.source.driver.SourceLimits;
import dev.firn.testing.Replica;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class PrefetchBufferTest {
    private final SourceLimits limits = new SourceLimits(new MemoryBudget(1 << 20), Replica.UNPACED, Ticker.SYSTEM);
    private PrefetchBuffer buffer = new PrefetchBuffer(null, limits, 100, 10_000, false, false);

    @Test
    void messageIsHandedBackOnlyOnceTheLimitIsReachedWhateverItsOwnSize() {
        deliver(1, 10);
        deliver(2, 50_000);
        assertThat(buffer.hasOverflowed()).isFalse();

        deliver(3, 10);

        assertThat(buffer.hasOverflowed()).isTrue();
        assertThat(buffer.unacknowledged()).isEqualTo(2);
    }

    @Test
    void whereOrderMattersTheExcessWaitsOnDiskAndComesInOrder() throws Exception {
        Channel closed = (Channel) Proxy.newProxyInstance(
                getClass().getClassLoader(), new Class<?>[] {Channel.class}, (channel, isOpen, none) -> false);
        buffer = new PrefetchBuffer(closed, limits, 100, 10_000, false, true);
        LongStream.rangeClosed(1, 9).forEach(tag -> deliver(tag, 70_000 + (int) tag));
        List<Integer> sizes = new ArrayList<>();

        while (buffer.unacknowledged() > 1) {
            List<AmqpMessage> taken = buffer.take(Duration.ZERO);
            assertThat(taken).hasSize(1);
            sizes.add(taken.get(0).body().length - 70_000);
            buffer.acknowledgeThrough(taken);
        }

        assertThat(sizes).containsExactly(1, 2, 3, 4, 5, 6, 7, 8);
        assertThat(buffer.hasOverflowed()).isFalse();
        assertThat(buffer.fittingPrefetch(100)).isEqualTo(100);
    }

    private void deliver(long tag, int bytes) {
        buffer.handleDelivery(
                "firn", new Envelope(tag, false, "", "queue"), new AMQP.BasicProperties(), new byte[bytes]);
    }
}
