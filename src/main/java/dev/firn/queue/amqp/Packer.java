package dev.firn.queue.amqp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.batch.Format;
import dev.firn.batch.Message;
import dev.firn.batch.Reservation;
import dev.firn.commit.Key;
import dev.firn.decode.BodyReader;
import dev.firn.decode.UnreadableBodyException;
import dev.firn.ingest.Delivery;
import dev.firn.ingest.Result;
import dev.firn.queue.Intake;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** Submits a queue's messages as one delivery. */
final class Packer {
    private static final Pattern CHARSET = Pattern.compile("(?i);\\s*charset=\"?([^\";\\s]+)");
    private static final Pattern CHARSET_NAME = Pattern.compile("\\p{Alnum}[\\w+.-]*");

    private final Route route;
    private final BodyReader bodies;
    private final Intake intake;

    Packer(Route route, BodyReader bodies, Intake intake) {
        this.route = route;
        this.bodies = bodies;
        this.intake = intake;
    }

    /** With a {@code refusal}, the messages are not read, and become dead letters with that reason. */
    CompletableFuture<Result> submit(List<Received> received, @Nullable String refusal) {
        return intake.submit(refusal == null ? Received.bytes(received) : 0, memory -> pack(received, refusal, memory));
    }

    private Delivery pack(List<Received> received, @Nullable String refusal, Reservation memory) {
        List<Message> messages = new ArrayList<>(received.size());
        Map<Integer, Key> keys = new HashMap<>();
        Map<Integer, String> refusals = new HashMap<>();
        for (Received message : received) {
            if (route.deduplicate() && message.id() != null && !message.id().isEmpty()) {
                keys.put(messages.size(), Key.ofIdAndBody(message.id(), message.body()));
            }
            if (refusal != null) {
                refusals.put(messages.size(), refusal);
            }
            messages.add(refusal == null ? open(message, memory) : asSent(message));
        }
        return new Delivery(
                route.tableName(),
                intake.origin(Route.SOURCE, (message, record) -> describe(received.get(message), record)),
                Delivery.Mode.QUEUE,
                messages,
                keys,
                List.of(),
                refusals);
    }

    /** Clients use {@code content-encoding} for a compression, a charset, or both, as in {@code gzip:UTF-8}. */
    private Message open(Received message, Reservation memory) {
        Matcher stated = CHARSET.matcher(Objects.toString(message.contentType(), ""));
        String charset = stated.find() ? stated.group(1) : UTF_8.name();
        StringJoiner compression = new StringJoiner(", ");
        for (String word : StringUtils.tokenizeToStringArray(message.contentEncoding(), ",:")) {
            if (CHARSET_NAME.matcher(word).matches() && Charset.isSupported(word)) {
                charset = word;
            } else if (!word.equalsIgnoreCase("binary")) {
                compression.add(word);
            }
        }
        if (compression.length() == 0 && charset.equalsIgnoreCase(UTF_8.name())) {
            return asSent(message);
        }
        try {
            return bodies.read(
                    new ByteArrayInputStream(message.body()),
                    message.body().length,
                    route.format().mediaType + "; charset=" + charset,
                    compression.toString(),
                    memory);
        } catch (UnreadableBodyException e) {
            return new Message(Format.UNREADABLE, message.body(), e.getMessage(), null);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private Message asSent(Received message) {
        return Message.of(route.format().decodedAs, message.body());
    }

    private String describe(Received message, int record) {
        String id = message.id() == null ? "" : ", message-id " + message.id();
        return "amqp queue " + route.queue() + id + ", record " + record;
    }
}
