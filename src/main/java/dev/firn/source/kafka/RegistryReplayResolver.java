package dev.firn.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.source.replay.ReplayResolver;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Looks up the schemas of replayed dead letters for which the registry had none, whatever their route's format was. */
final class RegistryReplayResolver implements ReplayResolver {
    private static final Pattern ORIGIN = Pattern.compile("kafka topic ([^,]+),");

    private final @Nullable SchemaRegistryClient registry;

    RegistryReplayResolver(@Nullable SchemaRegistryClient registry) {
        this.registry = registry;
    }

    @Override
    public void resolveUnreadable(MessageArena letters) {
        SchemaResolver schemas = registry == null ? null : new SchemaResolver(registry, null);
        MessageArena keys = letters.changes().keys();
        for (int letter = 0; letter < letters.size(); letter++) {
            Matcher origin = ORIGIN.matcher(UTF_8.decode(Objects.requireNonNull(letters.key(letter))));
            if (origin.lookingAt()) {
                // Version 0.1.0 took JSON after a schema id for broken.
                ValueDeserializer.skipIdBeforeJson(letters, letter);
                resolve(schemas, letters, letter, MessagePart.VALUE.subject(origin.group(1)));
                if (keys != null) {
                    resolve(schemas, keys, letter, MessagePart.KEY.subject(origin.group(1)));
                }
            }
        }
    }

    private static void resolve(@Nullable SchemaResolver schemas, MessageArena messages, int message, String subject) {
        Payload letter = messages.payload(message);
        if (schemas != null
                && letter.format() == InputFormat.UNREADABLE
                && letter.length() > 0
                && String.valueOf(letter.context()).startsWith(SchemaRegistryClient.NO_SCHEMA)) {
            schemas.resolve(messages, message, subject);
        }
    }
}
