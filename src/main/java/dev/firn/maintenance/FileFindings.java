package dev.firn.maintenance;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.runtime.concurrent.Ticker;
import java.time.Duration;

/** What rewrites remember of data files from one run to the next, by their locations. */
final class FileFindings {
    /** A file, and the schema that it was compared with. */
    record Comparison(String location, int schemaId) {}

    /** Why a file is not to be rewritten for now. One damaged file must not keep all its neighbours from being merged. */
    final Cache<String, String> leftAlone;

    /** Whether its UUID bounds mislead. */
    final Cache<String, Boolean> misleading =
            Caffeine.newBuilder().maximumSize(20_000).executor(Runnable::run).build();

    /** Whether a change of the schema has left it behind. */
    final Cache<Comparison, Boolean> outdated =
            Caffeine.newBuilder().maximumSize(20_000).executor(Runnable::run).build();

    FileFindings(Ticker ticker) {
        this.leftAlone = Caffeine.newBuilder()
                .maximumSize(10_000)
                .expireAfterWrite(Duration.ofHours(1))
                .ticker(ticker::nanos)
                .executor(Runnable::run)
                .build();
    }
}
