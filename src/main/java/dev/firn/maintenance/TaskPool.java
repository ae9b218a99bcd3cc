package dev.firn.maintenance;

import dev.firn.runtime.concurrent.ThreadPools;
import java.util.Locale;
import java.util.concurrent.ExecutorService;

/** The sets of background threads. Each has a queue of its own, so that short tasks never wait behind long ones. */
public enum TaskPool {
    /** Work that may take minutes. */
    REWRITE(1),
    /** The small, frequent rewrites that keep the commits of upsert tables cheap. */
    MINOR(1),
    /** Deleting freed files, and tidying Firn's own state. */
    CLEANUP(2),
    /** Snapshot expiry, which must keep up or every commit slows down. */
    EXPIRY(2);

    private final int threads;

    TaskPool(int threads) {
        this.threads = threads;
    }

    public ExecutorService start() {
        return ThreadPools.maintenance(name().toLowerCase(Locale.ROOT), threads);
    }
}
