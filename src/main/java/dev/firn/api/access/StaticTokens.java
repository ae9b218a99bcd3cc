package dev.firn.api.access;

import dev.firn.runtime.concurrent.Ticker;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.commons.codec.digest.DigestUtils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The tokens from the settings. A look-up takes the same time however near a guess came and however long the secret is.
 * A token's file is opened anew each time it is read, so a Secret that Kubernetes has replaced takes effect.
 */
final class StaticTokens {
    static final Duration READ_INTERVAL = Duration.ofSeconds(1);

    private static final Logger LOG = LoggerFactory.getLogger(StaticTokens.class);

    private final List<Entry> entries;
    private final Ticker ticker;
    private final ReentrantLock reading = new ReentrantLock();
    private volatile long readNanos;

    StaticTokens(List<AuthSettings.Token> tokens, Ticker ticker) {
        this.entries = tokens.stream().map(Entry::new).toList();
        this.ticker = ticker;
        this.readNanos = ticker.nanos();
    }

    /** The grants of every entry that has this secret; none if it is unknown. */
    List<Grant> grantsOf(String secret) {
        readFilesIfDue();
        byte[] presented = digest(secret);
        List<Grant> found = new ArrayList<>();
        for (Entry entry : entries) {
            if (entry.admits(presented)) {
                found.add(entry.grant);
            }
        }
        return found;
    }

    /**
     * Only one request at a time reads the files, and the others use the tokens that were last read. So a volume that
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

    private static byte[] digest(String secret) {
        return DigestUtils.sha256(secret);
    }

    private final class Entry {
        private final AuthSettings.Token token;
        private final Grant grant;
        private final boolean mayChange;
        private volatile byte[] digest;
        // Why the file gave no token when it was last read. While this is set, the entry admits nobody.
        private volatile @Nullable String lastFault;

        Entry(AuthSettings.Token token) {
            this.token = token;
            this.grant = new Grant(token.scopes(), token.tables());
            this.digest = digest(token.secret());
            // Only a regular file is read again. A pipe, such as the shell's <(command), gives its content once.
            this.mayChange = token.tokenFile() != null && Files.isRegularFile(Path.of(token.tokenFile()));
        }

        boolean admits(byte[] presented) {
            // A file that is being rewritten is empty for a moment. So if its last token is presented, read it again
            // now, and do not refuse that token until the next interval.
            if (lastFault != null && MessageDigest.isEqual(digest, presented) && reading.tryLock()) {
                try {
                    readAgain();
                } finally {
                    reading.unlock();
                }
            }
            return lastFault == null && MessageDigest.isEqual(digest, presented);
        }

        void readAgain() {
            try {
                byte[] found = digest(token.secret());
                if (lastFault != null || !MessageDigest.isEqual(found, digest)) {
                    LOG.info("Took the token from {}", token.tokenFile());
                }
                digest = found;
                lastFault = null;
            } catch (IllegalArgumentException e) {
                if (!Objects.equals(lastFault, e.getMessage())) {
                    LOG.warn("{}. Until then its former token is refused", e.getMessage());
                }
                lastFault = e.getMessage();
            }
        }
    }
}
