package dev.firn.source;

import java.io.IOException;
import java.util.function.BooleanSupplier;

/** Reads one route, on a thread of its own. */
public interface RouteListener {
    /**
     * Connects and reads until {@code stopping} is true, then lets what is in flight commit. If it ends sooner, in any
     * way, it is called again.
     */
    void listen(BooleanSupplier stopping) throws IOException, InterruptedException;

    /** Reports what {@link #listen} threw. */
    void failed(Throwable failure);
}
