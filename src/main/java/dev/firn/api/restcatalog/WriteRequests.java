package dev.firn.api.restcatalog;

import dev.firn.runtime.concurrent.ThreadPools;
import dev.firn.runtime.concurrent.Ticker;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryPlan;
import dev.firn.table.commit.CommitSettings;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.apache.iceberg.exceptions.CommitStateUnknownException;
import org.apache.iceberg.rest.RESTRequest;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.http.HttpStatus;
import org.springframework.stereotype.Component;
import org.springframework.web.server.ResponseStatusException;

/** Bounds the requests that write: how many run at once, the size of their bodies, and how long their callers wait. */
@Component
final class WriteRequests implements DisposableBean {
    private static final int MAX_BODY_BYTES = 2 << 20;
    // The heap that one write may take, for its parsed body and a reply with metadata of a few megabytes.
    private static final long HEAP_BYTES_PER_WRITE = 64 << 20;
    private static final int MAX_AT_ONCE = 32;
    private static final long MAX_WAIT_SECONDS = 10;

    private final Semaphore turns = new Semaphore(
            (int) Math.min(MAX_AT_ONCE, Math.max(2, MemoryPlan.heapBytes() / HEAP_BYTES_PER_WRITE)), true);
    private final ExecutorService commits = ThreadPools.admin();
    private final boolean writable;
    private final Duration commitTime;
    private final Duration uploadTime;
    private final Ticker ticker;

    WriteRequests(RestCatalogSettings settings, CommitSettings commit, Limits limits, Ticker ticker) {
        this.writable = settings.writable();
        this.commitTime = commit.timeout();
        this.uploadTime = limits.uploadTime();
        this.ticker = ticker;
    }

    /** Waits for one request's turn, which the caller closes. */
    Turn begin() {
        if (!writable) {
            throw new ResponseStatusException(
                    HttpStatus.FORBIDDEN,
                    "Cannot change anything through this catalog, which is read-only: set firn.rest-catalog.writable=true,"
                            + " or use the catalog behind it");
        }
        try {
            if (turns.tryAcquire(MAX_WAIT_SECONDS, TimeUnit.SECONDS)) {
                return new Turn();
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        throw new ResponseStatusException(
                HttpStatus.SERVICE_UNAVAILABLE, "Cannot change the catalog while so many others do: try again");
    }

    @Override
    public void destroy() {
        commits.shutdown();
    }

    /** One request's permit to write. It is held until the change has ended, even if the caller has stopped waiting. */
    final class Turn implements AutoCloseable {
        private CompletableFuture<?> work = CompletableFuture.completedFuture(true);

        <T extends RESTRequest> T read(InputStream in, Class<T> type) {
            long startNanos = ticker.nanos();
            ByteArrayOutputStream body = new ByteArrayOutputStream();
            byte[] chunk = new byte[8192];
            try {
                for (int read = in.read(chunk); read >= 0; read = in.read(chunk)) {
                    body.write(chunk, 0, read);
                    if (body.size() > MAX_BODY_BYTES) {
                        throw new ResponseStatusException(
                                HttpStatus.CONTENT_TOO_LARGE,
                                "Cannot read a body of more than 2 MB here: split the change over several commits");
                    }
                    if (ticker.hasElapsed(startNanos, uploadTime)) {
                        throw new ResponseStatusException(
                                HttpStatus.REQUEST_TIMEOUT,
                                "Cannot wait longer for the body than firn.limits.upload-time: send it again");
                    }
                }
            } catch (IOException e) {
                throw new ResponseStatusException(
                        HttpStatus.REQUEST_TIMEOUT, "Cannot read the body, which stopped arriving: send it again", e);
            }
            return CatalogJson.read(body.toByteArray(), type);
        }

        /** Answers within {@code firn.commit.timeout}. The change itself goes on until its outcome is known. */
        <T> T commit(Supplier<T> change) {
            CompletableFuture<T> result = CompletableFuture.supplyAsync(change, commits);
            work = result;
            try {
                return result.get(commitTime.toNanos(), TimeUnit.NANOSECONDS);
            } catch (ExecutionException e) {
                throw e.getCause() instanceof RuntimeException failure ? failure : new CommitStateUnknownException(e);
            } catch (TimeoutException e) {
                throw new CommitStateUnknownException(e);
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                throw new CommitStateUnknownException(e);
            }
        }

        @Override
        @SuppressWarnings("FutureReturnValueIgnored") // The caller has been told of the outcome, or that it is unknown.
        public void close() {
            work.whenComplete((result, failure) -> turns.release());
        }
    }
}
