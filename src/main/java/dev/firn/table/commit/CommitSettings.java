package dev.firn.table.commit;

import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * When commits happen.
 *
 * @param minInterval least time between the starts of one replica's commits to a table
 * @param timeout longest that a request waits for its commit
 * @param queueDelay longest that queue records wait for a commit to start
 */
@ConfigurationProperties("firn.commit")
public record CommitSettings(
        @DefaultValue("200ms") Duration minInterval,
        @DefaultValue("30s") Duration timeout,
        @DefaultValue("5s") Duration queueDelay) {

    public CommitSettings {
        if (minInterval.isNegative()) {
            throw new IllegalArgumentException("Invalid firn.commit.min-interval " + minInterval + ": use 0 or more");
        }
        if (timeout.compareTo(minInterval) <= 0) {
            throw new IllegalArgumentException(
                    "Invalid firn.commit.timeout " + timeout + ": use more than firn.commit.min-interval");
        }
        if (queueDelay.isNegative()) {
            throw new IllegalArgumentException("Invalid firn.commit.queue-delay " + queueDelay + ": use 0 or more");
        }
    }
}
