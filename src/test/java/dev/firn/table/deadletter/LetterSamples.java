package dev.firn.table.deadletter;

import dev.firn.model.table.TableName;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.UnreadableCause;
import dev.firn.storage.durability.LocalFileIO;
import dev.firn.testing.Replica;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.UUID;

/** Stores letters that would otherwise take a very large message to make. */
final class LetterSamples {
    private LetterSamples() {}

    /** Commits a letter whose bytes lie in a file, and returns that file. */
    static Path stageWithPayloadFile(Replica replica, TableName table, String bytes) throws IOException {
        String name = "_firn-%s.bin".formatted(UUID.randomUUID());
        Path file = LocalFileIO.path(
                OversizedPayloads.location(replica.tables.get(table).refresh(), name));
        Files.createDirectories(file.getParent());
        Files.writeString(file, bytes);
        String reason = "Its bytes are too many for a dead letter, and are in " + file;
        Payload raw = new Payload(InputFormat.UNREADABLE, new byte[0], reason, null)
                .withCause(new UnreadableCause.InFile(name));
        replica.tables.get(table).commit(attempt -> {
            replica.deadLetterQueue.stage(attempt, List.of(new DeadLetter(raw, reason, null, "test", Instant.EPOCH)));
            return true;
        });
        return file;
    }
}
