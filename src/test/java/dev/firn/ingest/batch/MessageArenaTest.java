package dev.firn.ingest.batch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MessageArenaTest {
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void everyMessageReadsBackFromTheArenaAndFromItsSlices(boolean detached) {
        Random random = new Random(1);
        MessageArena arena = new MessageArena();
        List<byte[]> values = new ArrayList<>();
        List<byte[]> keys = new ArrayList<>();
        for (int i = 0; i < 3000; i++) {
            values.add(someBytes(random));
            keys.add(someBytes(random));
            arena.add(InputFormat.JSON, viewOf(values.get(i)), viewOf(keys.get(i)), i % 3, i, 1000L + i);
        }
        arena.reject(1500, "Too large");

        MessageArena slice = arena.slice(1000, 2000);
        if (detached) {
            assertThat(slice.detach()).isEqualTo(slice.chargedBytes());
        }

        for (int i = 0; i < slice.size(); i++) {
            byte[] value = values.get(1000 + i);
            byte[] key = keys.get(1000 + i);
            assertThat(slice.isTombstone(i) ? null : slice.payload(i).bytes()).isEqualTo(value);
            assertThat(slice.key(i)).isEqualTo(key == null ? null : ByteBuffer.wrap(key));
            assertThat(List.of((long) slice.partition(i), slice.offset(i), slice.timestamp(i)))
                    .containsExactly((1000L + i) % 3, 1000L + i, 2000L + i);
        }
        assertThat(slice.rejections()).isEqualTo(Map.of(500, "Too large"));
        assertThat(arena.slice(0, 1000).chargedBytes()
                        + slice.chargedBytes()
                        + arena.slice(2000, 3000).chargedBytes())
                .isEqualTo(arena.chargedBytes());
    }

    @Test
    void smallMessagesAreCopiedAndLargeOnesAreNot() {
        MessageArena arena = new MessageArena();
        byte[] small = new byte[100];
        byte[] large = new byte[1 << 20];

        Stream.of(large, small, large).forEach(bytes -> arena.add(Payload.of(InputFormat.JSON, bytes), null, 0));

        assertThat(arena.payload(1).array()).isNotSameAs(small);
        assertThat(arena.payload(2).array()).isSameAs(large);
    }

    /** The bytes amid others, as a Kafka consumer gives them. */
    private static ByteBuffer viewOf(byte[] bytes) {
        return bytes == null
                ? null
                : ByteBuffer.allocate(bytes.length + 9)
                        .put(4, bytes)
                        .slice(3, bytes.length + 1)
                        .position(1);
    }

    private static byte[] someBytes(Random random) {
        if (random.nextInt(10) == 0) {
            return null;
        }
        byte[] bytes = new byte[random.nextInt(random.nextInt(50) == 0 ? 70_000 : 300)];
        random.nextBytes(bytes);
        return bytes;
    }
}
