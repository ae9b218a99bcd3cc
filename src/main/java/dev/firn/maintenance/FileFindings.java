package dev.firn.maintenance;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.runtime.concurrent.Ticker;
import java.time.Duration;

/**
 * What rewrites remember of data files from one run to the next, by their locations.
 *
 * @param leftAlone why a file is not to be rewritten for now. One damaged file must not keep its neighbours from being
 *     merged
 * @param misleading whether a file's UUID bounds make readers skip rows that it holds
 * @param outdated whether a change of the schema has left a file behind
 */
public record FileFindings(
        Cache<String, String> leftAlone, Cache<String, Boolean> misleading, Cache<Comparison, Boolean> outdated) {
    /** A file, and the schema that it was compared with. */
    public record Comparison(String location, int schemaId) {}

    public FileFindings(Ticker ticker) {
        this(
                cacheOf(10_000)
                        .expireAfterWrite(Duration.ofHours(1))
                        .ticker(ticker::nanos)
                        .build(),
                cacheOf(20_000).build(),
                cacheOf(20_000).build());
    }

    private static Caffeine<Object, Object> cacheOf(int files) {
        return Caffeine.newBuilder().maximumSize(files).executor(Runnable::run);
    }
}
