package dev.firn.api.http;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.BodyBytes;
import dev.firn.runtime.memory.MemoryBudget;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BodyBufferTest {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void bodiesStayAsTheyCameWhileLaterOnesAreRead(boolean lengthIsKnown) throws IOException {
        Random random = new Random(1);
        List<byte[]> sent = new ArrayList<>();
        List<BodyBytes> taken = new ArrayList<>();
        for (int size : List.of(1 << 20, 256 << 10, 16 << 10, 700_000, 512 << 10, 1, 900_000)) {
            byte[] body = new byte[size];
            random.nextBytes(body);
            BodyBuffer buffer = new BodyBuffer(
                    lengthIsKnown ? size : -1, bytes -> {}, length -> new byte[length + 3], MemoryBudget.unlimited());
            for (InputStream in = new ByteArrayInputStream(body); in.available() > 0; ) {
                buffer.readFrom(in);
            }
            sent.add(body);
            taken.add(buffer.take());
        }

        assertThat(taken)
                .map(body -> Arrays.copyOf(body.array(), body.length()))
                .containsExactlyElementsOf(sent);
    }
}
