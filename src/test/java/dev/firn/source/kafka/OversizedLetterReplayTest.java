package dev.firn.source.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.testing.ServerProcess;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class OversizedLetterReplayTest {
    @Test
    void letterWhoseBytesAreInAFileKeepsTheReasonThatNamesIt() {
        String reason = "Cannot read a value with schema id 7: unknown. Its bytes are in dead-letter-payloads/a.bin";
        byte[] origin = "kafka topic clicks, partition 0, offset 0".getBytes(UTF_8);
        MessageArena letters = new MessageArena();
        letters.add(new Payload(InputFormat.UNREADABLE, new byte[0], reason, null), origin, 0);
        RegistrySettings unused =
                new RegistrySettings(URI.create("http://127.0.0.1:" + ServerProcess.freePort()), null, null, null);

        new KafkaConfiguration()
                .registrySchemas(new KafkaSettings(List.of(), unused, Duration.ofSeconds(1), "", null))
                .resolveUnreadable(letters);

        assertThat(letters.payload(0).context()).isEqualTo(reason);
    }
}
