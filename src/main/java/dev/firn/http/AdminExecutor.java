package dev.firn.http;

import dev.firn.commit.CommitSettings;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.springframework.core.task.SimpleAsyncTaskExecutor;
import org.springframework.stereotype.Component;

/** Keeps a request that commits within {@code firn.commit.timeout}. The commit goes on until its outcome is known. */
@Component
final class AdminExecutor {
    private static final int MAX_CONCURRENT = 256;

    private final SimpleAsyncTaskExecutor threads = new SimpleAsyncTaskExecutor("firn-request-");
    private final CommitSettings settings;

    AdminExecutor(CommitSettings settings) {
        this.settings = settings;
        threads.setDaemon(true);
        threads.setConcurrencyLimit(MAX_CONCURRENT);
        threads.setRejectTasksWhenLimitReached(true);
    }

    <T> CompletableFuture<T> call(Supplier<T> work) {
        return CompletableFuture.supplyAsync(work, threads)
                .orTimeout(settings.timeout().toNanos(), TimeUnit.NANOSECONDS);
    }
}
