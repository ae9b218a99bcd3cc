package dev.firn.api.access;

import dev.firn.runtime.concurrent.Ticker;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The current secrets of some entries in the settings. A secret's file is opened anew each time it is read, so a Secret
 * that Kubernetes has replaced takes effect.
 */
final class Secrets<T extends Secrets.Holder> {
    static final Duration READ_INTERVAL = Duration.ofSeconds(1);

    private static final Logger LOG = LoggerFactory.getLogger(Secrets.class);

    /** An entry in the settings that has a secret. */
    interface Holder {
        SecretSetting setting();

        /**
         * Reads the secret, and gives it in the form that requests are checked against.
         *
         * @throws IllegalArgumentException if there is no valid one
         */
        byte[] readKey();
    }

    private final List<Entry> entries;
    private final Ticker ticker;
    private final ReentrantLock reading = new ReentrantLock();
    private volatile long readNanos;

    Secrets(List<T> holders, Ticker ticker) {
        this.entries = holders.stream().map(holder -> new Entry(holder)).toList();
        this.ticker = ticker;
        this.readNanos = ticker.nanos();
    }

    /** The entries whose keys pass a test. Every key is tested, so the time taken does not tell which one passed. */
    List<T> matching(Predicate<byte[]> test) {
        readFilesIfDue();
        List<T> found = new ArrayList<>();
        for (Entry entry : entries) {
            if (entry.passes(test)) {
                found.add(entry.holder);
            }
        }
        return found;
    }

    /**
     * Only one request at a time reads the files, and the others use the secrets that were last read. So a volume that
     * hangs holds up only that request.
     */
    private void readFilesIfDue() {
        if (ticker.hasElapsed(readNanos, READ_INTERVAL) && reading.tryLock()) {
            try {
                entries.stream().filter(entry -> entry.mayChange).forEach(Entry::readAgain);
                readNanos = ticker.nanos();
            } finally {
                reading.unlock();
            }
        }
    }

    private final class Entry {
        private final T holder;
        private final boolean mayChange;
        private volatile byte[] key;
        // Why the file gave no secret when it was last read. While this is set, the entry passes no test.
        private volatile @Nullable String lastFault;

        Entry(T holder) {
            this.holder = holder;
            this.key = holder.readKey();
            this.mayChange = holder.setting().mayChange();
        }

        boolean passes(Predicate<byte[]> test) {
            // A file that is being rewritten is empty for a moment. So if its last secret is presented, read it again
            // now, and do not refuse that secret until the next interval.
            if (lastFault != null && test.test(key) && reading.tryLock()) {
                try {
                    readAgain();
                } finally {
                    reading.unlock();
                }
            }
            return lastFault == null && test.test(key);
        }

        void readAgain() {
            SecretSetting setting = holder.setting();
            try {
                byte[] found = holder.readKey();
                if (lastFault != null || !MessageDigest.isEqual(found, key)) {
                    LOG.info("Took the {} from {}", setting.noun(), setting.file());
                }
                key = found;
                lastFault = null;
            } catch (IllegalArgumentException e) {
                if (!Objects.equals(lastFault, e.getMessage())) {
                    LOG.warn("{}. Until then its former {} is refused", e.getMessage(), setting.noun());
                }
                lastFault = e.getMessage();
            }
        }
    }
}
