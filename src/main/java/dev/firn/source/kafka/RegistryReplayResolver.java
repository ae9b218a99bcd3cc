package dev.firn.source.kafka;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.record.format.UnreadableCause;
import dev.firn.source.replay.ReplayResolver;
import org.jspecify.annotations.Nullable;

/** Looks up the schemas of replayed dead letters for which the registry had none, whatever their route's format was. */
final class RegistryReplayResolver implements ReplayResolver {
    private final @Nullable SchemaRegistryClient registry;

    RegistryReplayResolver(@Nullable SchemaRegistryClient registry) {
        this.registry = registry;
    }

    @Override
    public void resolveUnreadable(MessageArena letters) {
        if (registry == null) {
            return;
        }
        SchemaResolver schemas = new SchemaResolver(registry, null);
        MessageArena keys = letters.changes().keys();
        for (int letter = 0; letter < letters.size(); letter++) {
            resolve(schemas, letters, letter);
            if (keys != null) {
                resolve(schemas, keys, letter);
            }
        }
    }

    private static void resolve(SchemaResolver schemas, MessageArena messages, int message) {
        if (messages.payload(message).cause() instanceof UnreadableCause.MissingSchema missing) {
            schemas.resolve(messages, message, missing.subject());
        }
    }
}
