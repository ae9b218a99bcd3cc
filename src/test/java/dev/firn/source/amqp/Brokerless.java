package dev.firn.source.amqp;

import com.rabbitmq.client.Channel;
import dev.firn.source.driver.SourceDriver;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.function.LongConsumer;

/** What a test needs to drive a {@link QueueSource} without a broker. */
final class Brokerless {
    private Brokerless() {}

    /** An open channel that reports each tag which is acknowledged. */
    static Channel channel(LongConsumer onAck) {
        return (Channel) Proxy.newProxyInstance(
                Brokerless.class.getClassLoader(), new Class<?>[] {Channel.class}, (proxy, method, arguments) -> {
                    if (method.getName().equals("basicAck")) {
                        onAck.accept((Long) arguments[0]);
                    }
                    return method.getName().equals("isOpen") ? true : null;
                });
    }

    /** One step of a subscription, which does not wait for messages. */
    static void step(QueueSource source, SourceDriver<?> driver) {
        try {
            source.receive(Duration.ZERO);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
        driver.step();
    }
}
