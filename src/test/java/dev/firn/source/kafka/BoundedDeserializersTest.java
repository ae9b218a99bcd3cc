package dev.firn.source.kafka;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.MessageArena;
import dev.firn.table.deadletter.OversizedPayloads;
import java.nio.ByteBuffer;
import java.util.Random;
import org.apache.kafka.common.errors.SerializationException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.Headers;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.junit.jupiter.api.Test;

class BoundedDeserializersTest {
    private static final int POLL_BYTES = 1 << 20;

    private final BoundedDeserializers deserializers =
            new BoundedDeserializers(8 * POLL_BYTES, POLL_BYTES, "read"::equals);

    @Test
    void fetchCountsOnceWhateverComesBetweenItsValues() {
        byte[] fetch = new byte[POLL_BYTES / 2];

        for (int value = 0; value < 1000; value++) {
            assertThat(take(fetch, 100).array()).isSameAs(fetch);
            take(new byte[110], 100);
        }
    }

    @Test
    void pollEndsOnceItsViewsKeepTooMuch() {
        take(new byte[POLL_BYTES / 2], 1);
        take(new byte[POLL_BYTES / 2], 1);

        assertThatThrownBy(() -> take(new byte[1], 1)).isInstanceOf(SerializationException.class);
        deserializers.beginPoll();
        assertThat(take(new byte[1], 1).remaining()).isOne();
    }

    @Test
    void valueIsCopiedOutOfAHugeRecordOrIfAnArenaWouldKeepItsFetch() {
        int large = MessageArena.MAX_COPIED_BYTES + 1;

        assertThat(take(new byte[POLL_BYTES], 100).array()).hasSize(100);
        assertThat(take(new byte[2 * large], large).array()).hasSize(large);
    }

    @Test
    void valueOverTheLimitIsCompressedForItsDeadLetterOrElseOmitted() {
        byte[] value = new byte[8 * POLL_BYTES + 1];
        assertThat(OversizedPayloads.isCompressed(take(value, value.length))).isTrue();

        new Random(1).nextBytes(value);
        assertThat(take(value, value.length).remaining()).isZero();
    }

    private ByteBuffer take(byte[] from, int length) {
        return deserializers.values().deserialize("topic", new RecordHeaders(), ByteBuffer.wrap(from, 0, length));
    }

    @Test
    void headersAreKeptWithinABoundAndOnlyForATopicWhoseTableReadsThem() {
        Headers read = new RecordHeaders().add("large", new byte[1 << 20]).add("x", new byte[] {1});
        Headers unread = new RecordHeaders().add("x", new byte[] {1});

        deserializers.values().deserialize("read", read, ByteBuffer.allocate(1));
        deserializers.beginPoll();
        deserializers.values().deserialize("other", unread, ByteBuffer.allocate(1));

        assertThat(read).map(Header::key).containsExactly("x");
        assertThat(unread.lastHeader("x")).isNull();
        assertThat(BoundedDeserializers.lacksHeaders(unread)).isTrue();
    }
}
