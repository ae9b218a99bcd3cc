package dev.firn.source.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.header.internals.RecordHeaders;
import org.apache.kafka.common.record.TimestampType;
import org.junit.jupiter.api.Test;

class CompactionWatchTest {
    private static final TombstoneRetention RETENTION = new TombstoneRetention(100, false);
    private static final long NOW = 1000;
    private static final long LONG_AGO = 1;

    private final CompactionWatch behind = new CompactionWatch(5, LONG_AGO, false);

    @Test
    void readerThatIsFarBehindGoesOnUpToTheFirstEmptyOffset() {
        assertThat(behind.follow(records(LONG_AGO, 5, 6), 7, RETENTION, NOW)).isNull();
        assertThat(behind.follow(records(LONG_AGO, 7, 10), 11, RETENTION, NOW))
                .isEqualTo(Gap.compacted(8, 10, RETENTION));
    }

    @Test
    void emptyOffsetsAtTheEndOfAPollCountToo() {
        assertThat(behind.follow(records(LONG_AGO, 5), 9, RETENTION, NOW)).isEqualTo(Gap.compacted(6, 9, RETENTION));
    }

    @Test
    void emptyOffsetAfterARecentRecordIsHarmless() {
        assertThat(behind.follow(records(NOW - 100, 5, 9), 10, RETENTION, NOW)).isNull();
    }

    @Test
    void recordThatIsDatedInTheFutureProvesNothing() {
        assertThat(behind.follow(records(NOW + 1, 5, 9), 10, RETENTION, NOW)).isNotNull();
    }

    @Test
    void readerThatNeverReachesTheEndIsAsLateAsTheLastEndThatItPassed() {
        behind.sawLogEnd(7, NOW - 50);
        behind.sawLogEnd(20, NOW - 10);

        assertThat(behind.follow(records(LONG_AGO, 5, 6, 9), 10, RETENTION, NOW))
                .isNull();
        assertThat(behind.caughtUpMillis()).isEqualTo(NOW - 50);
    }

    @Test
    void firstPollOfANewTableMayHaveAnyGaps() {
        CompactionWatch fresh = new CompactionWatch(0, LONG_AGO, true);

        assertThat(fresh.follow(records(LONG_AGO, 3, 8), 9, RETENTION, NOW)).isNull();
        assertThat(fresh.follow(records(LONG_AGO, 12), 13, RETENTION, NOW)).isNotNull();
    }

    private static List<ConsumerRecord<String, String>> records(long timestamp, long... offsets) {
        return Arrays.stream(offsets)
                .mapToObj(offset -> new ConsumerRecord<>(
                        "topic",
                        0,
                        offset,
                        timestamp,
                        TimestampType.CREATE_TIME,
                        1,
                        1,
                        "k",
                        "v",
                        new RecordHeaders(),
                        Optional.empty()))
                .toList();
    }
}
