package dev.firn.api.http;

import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.table.commit.CommitSettings;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.stereotype.Component;

/** Runs the requests that may take long off the server's threads. */
@Component
final class AdminExecutor implements DisposableBean {
    private final ExecutorService commits = ThreadPools.admin();
    // Only one maintenance request and one verification run at a time, which bounds the memory that they take.
    private final ExecutorService maintenance = ThreadPools.serialRequests("maintenance-request");
    private final ExecutorService verification = ThreadPools.serialRequests("verify");
    private final CommitSettings settings;

    AdminExecutor(CommitSettings settings) {
        this.settings = settings;
    }

    /** Answers within {@code firn.commit.timeout}. The commit itself goes on until its outcome is known. */
    <T> CompletableFuture<T> commit(Supplier<T> work) {
        return CompletableFuture.supplyAsync(work, commits)
                .orTimeout(settings.timeout().toNanos(), TimeUnit.NANOSECONDS);
    }

    <T> CompletableFuture<T> maintain(Supplier<T> work) {
        return CompletableFuture.supplyAsync(work, maintenance);
    }

    <T> CompletableFuture<T> verify(Supplier<T> work) {
        return CompletableFuture.supplyAsync(work, verification);
    }

    /** Lets commits and maintenance finish. Only verifications are interrupted. */
    @Override
    public void destroy() {
        commits.shutdown();
        maintenance.shutdown();
        verification.shutdownNow();
    }
}
