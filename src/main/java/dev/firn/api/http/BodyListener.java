package dev.firn.api.http;

import dev.firn.record.format.BodyBytes;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.TooLargeException;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServletResponse;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.apache.catalina.connector.ClientAbortException;
import org.apache.coyote.BadRequestException;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.web.server.ResponseStatusException;

/**
 * Reads a request's body as it arrives, and holds no thread while it waits. Tomcat calls a listener from one thread at
 * a time, and the returned future completes inside such a call. The code that handles that future must complete or
 * dispatch the request. After a failure it must do so at once, before Tomcat's call returns.
 */
final class BodyListener implements ReadListener, AsyncListener {

    // A client that is still sending reads its 413 or 429 only if the rest of its body is taken.
    private static final long MAX_DISCARDED_BYTES = 64 << 20;
    // Discarded bytes go here. Nothing reads this array, so all requests can share it.
    private static final byte[] DISCARDED = new byte[16 << 10];

    /** Passes over some of a body, and returns what {@link InputStream#read(byte[])} would. */
    interface Skipper {
        int skip() throws IOException;
    }

    private final AsyncContext async;
    private final Skipper skipper;
    private final ServletInputStream in;
    private final Duration uploadTime;
    private final CompletableFuture<BodyBytes> result = new CompletableFuture<>();

    // Null once the rest of the body is to be discarded.
    private @Nullable BodyBuffer buffer;
    private @Nullable RuntimeException refusal;
    private long discardedBytes;

    private BodyListener(AsyncContext async, @Nullable BodyBuffer buffer, Skipper skipper, Duration uploadTime)
            throws IOException {
        this.async = async;
        this.skipper = skipper;
        this.in = async.getRequest().getInputStream();
        this.buffer = buffer;
        this.uploadTime = uploadTime;
    }

    /** Gives the whole body. If the buffer refuses it, the rest is discarded, and the result fails with the refusal. */
    static CompletableFuture<BodyBytes> receive(AsyncContext async, BodyBuffer buffer, Duration uploadTime)
            throws IOException {
        InputStream in = async.getRequest().getInputStream();
        return new BodyListener(async, buffer, () -> in.read(DISCARDED), uploadTime).start();
    }

    /** Discards the rest of the body. If the result fails, the body has not ended. */
    static CompletableFuture<?> discard(AsyncContext async, Skipper skipper, Duration uploadTime) throws IOException {
        return new BodyListener(async, null, skipper, uploadTime).start();
    }

    private CompletableFuture<BodyBytes> start() throws IOException {
        if (UnreadBodyValve.hasArrived(async.getRequest())) {
            try {
                while (!in.isFinished() && !result.isDone()) {
                    readOnce();
                }
            } catch (IOException e) {
                // The caller gives the request's memory back when the result fails.
                onError(e);
            }
            onAllDataRead();
        } else {
            async.setTimeout(uploadTime.toMillis());
            async.addListener(this);
            in.setReadListener(this);
        }
        return result;
    }

    @Override
    public void onDataAvailable() throws IOException {
        while (!result.isDone() && !in.isFinished() && in.isReady()) {
            readOnce();
        }
    }

    @Override
    public void onAllDataRead() {
        if (result.isDone()) {
            return;
        }
        // The upload is over, so lift its timeout, which Tomcat allows at any time. The rest of the request is bounded
        // by firn.commit.timeout.
        async.setTimeout(0);
        BodyBytes body;
        try {
            if (refusal != null) {
                throw refusal;
            }
            body = buffer == null ? BodyBytes.of(new byte[0]) : buffer.take();
        } catch (RuntimeException e) {
            dropBuffer();
            result.completeExceptionally(e);
            return;
        }
        result.complete(body);
    }

    @Override
    public void onTimeout(AsyncEvent event) {
        abort(timeout(
                "Cannot wait longer for the body than the %d ms of firn.limits.upload-time: send smaller batches, or raise that limit"
                        .formatted(uploadTime.toMillis())));
    }

    @Override
    public void onError(@Nullable Throwable failure) {
        boolean misframed = failure instanceof BadRequestException && !(failure instanceof ClientAbortException);
        abort(
                misframed
                        ? new ResponseStatusException(
                                HttpStatus.BAD_REQUEST,
                                "Invalid chunked body: frame it as HTTP/1.1 says, or send a Content-Length")
                        : timeout("Cannot read the body, which stopped arriving: send it again"));
    }

    @Override
    public void onError(AsyncEvent event) {
        if (!result.isCompletedExceptionally()) {
            onError(event.getThrowable());
        } else if (async.getRequest().isAsyncStarted()) {
            // Tomcat reports an error to the read listener first, and may then forget that the request was completed
            // there. So complete it again.
            async.complete();
        }
    }

    @Override
    public void onComplete(AsyncEvent event) {
        if (!result.isDone()) {
            onError(event.getThrowable());
        }
    }

    @Override
    public void onStartAsync(AsyncEvent event) {}

    private void readOnce() throws IOException {
        int read = 0;
        if (buffer == null) {
            read = skipper.skip();
            discardedBytes += read;
        } else {
            try {
                read = buffer.readFrom(in);
            } catch (TooLargeException | BudgetFullException e) {
                refusal = e;
                dropBuffer();
            }
        }
        if (read < 0 && !in.isFinished()) {
            throw new EOFException("Cannot read the rest of the body");
        }
        if (discardedBytes > MAX_DISCARDED_BYTES) {
            abort(refusal != null ? refusal : new TooLargeException("Cannot discard more of the body"));
        }
    }

    /**
     * Gives up on a body that has not ended, and has the connection closed so that Tomcat does not wait for the rest.
     */
    private void abort(RuntimeException failure) {
        if (!result.isDone()) {
            dropBuffer();
            try {
                ((HttpServletResponse) async.getResponse()).setHeader(HttpHeaders.CONNECTION, "close");
            } finally {
                result.completeExceptionally(failure);
            }
        }
    }

    private void dropBuffer() {
        if (buffer != null) {
            buffer.clear();
            buffer = null;
        }
    }

    private static ResponseStatusException timeout(String detail) {
        return new ResponseStatusException(HttpStatus.REQUEST_TIMEOUT, detail);
    }
}
