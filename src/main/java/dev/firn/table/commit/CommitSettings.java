package dev.firn.table.commit;

import dev.firn.model.table.FirnTableProperties;
import java.time.Duration;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.ConstructorBinding;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.convert.DurationStyle;

/**
 * When commits happen.
 *
 * @param minInterval least time between the starts of one replica's commits to a table
 * @param timeout longest that a request waits for its commit
 * @param queueDelay longest that queue records wait for a commit to start. If it is unset, the table's pace decides
 * @param interval how long a busy table's batches wait for their commit. With 0, every reply waits for its commit
 */
@ConfigurationProperties("firn.commit")
public record CommitSettings(
        @DefaultValue("200ms") Duration minInterval,
        @DefaultValue("30s") Duration timeout,
        @Nullable Duration queueDelay,
        @DefaultValue("1m") Duration interval) {

    private static final Duration QUIET_QUEUE_DELAY = Duration.ofSeconds(5);

    @ConstructorBinding
    public CommitSettings {
        if (interval.isNegative() || interval.compareTo(Duration.ofHours(1)) > 0) {
            throw new IllegalArgumentException("Invalid firn.commit.interval " + interval + ": use 0 to 1h");
        }
        if (minInterval.isNegative()) {
            throw new IllegalArgumentException("Invalid firn.commit.min-interval " + minInterval + ": use 0 or more");
        }
        if (timeout.compareTo(minInterval) <= 0) {
            throw new IllegalArgumentException(
                    "Invalid firn.commit.timeout " + timeout + ": use more than firn.commit.min-interval");
        }
        if (queueDelay != null && queueDelay.isNegative()) {
            throw new IllegalArgumentException("Invalid firn.commit.queue-delay " + queueDelay + ": use 0 or more");
        }
    }

    /** Settings with which every reply waits for its commit. */
    public CommitSettings(Duration minInterval, Duration timeout, Duration queueDelay) {
        this(minInterval, timeout, queueDelay, Duration.ZERO);
    }

    /** The longest that queue records wait for a commit on a table that is not busy. */
    public Duration quietQueueDelay() {
        return queueDelay != null ? queueDelay : QUIET_QUEUE_DELAY;
    }

    /** The interval of a table with these properties. Declarations refuse an invalid one, so only an engine can set that. */
    public Duration intervalOf(Map<String, String> tableProperties) {
        String own = tableProperties.get(FirnTableProperties.COMMIT_INTERVAL);
        try {
            Duration parsed = own == null ? interval : DurationStyle.detectAndParse(own);
            return parsed.isNegative() ? Duration.ZERO : parsed;
        } catch (IllegalArgumentException e) {
            return Duration.ZERO;
        }
    }
}
