package dev.firn.source.amqp;

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.ShutdownSignalException;
import dev.firn.storage.io.Failures;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Words a failure of the connection for a route's status, without the client's messages, which may quote credentials. */
final class BrokerFailures {
    // The client has no exception of its own for this.
    private static final Pattern TOO_LARGE = Pattern.compile("Message body is too large \\((\\d+)\\)");

    private BrokerFailures() {}

    static String reason(Throwable failure) {
        // The broker's own words about a queue, such as that it is missing, are safe to show.
        return "Cannot read from RabbitMQ"
                + refusal(failure)
                        .map(AMQP.Channel.Close::getReplyText)
                        .or(() -> Failures.causes(failure)
                                .flatMap(cause -> tooLarge(cause).stream())
                                .findFirst())
                        .map(why -> ": " + why)
                        .orElse("");
    }

    /** What the broker closed a channel with, if that is the failure. */
    static Optional<AMQP.Channel.Close> refusal(Throwable failure) {
        return Failures.causes(failure)
                .flatMap(cause -> cause instanceof ShutdownSignalException closed
                                && closed.getReason() instanceof AMQP.Channel.Close close
                        ? Stream.of(close)
                        : Stream.empty())
                .findFirst();
    }

    private static Optional<String> tooLarge(Throwable cause) {
        Matcher size = TOO_LARGE.matcher(String.valueOf(cause.getMessage()));
        return size.lookingAt()
                ? Optional.of(
                        "a message has %s bytes. Raise spring.rabbitmq.max-inbound-message-body-size above that and the heap to four times as much, or take the message off the queue"
                                .formatted(size.group(1)))
                : Optional.empty();
    }
}
