package dev.firn.table.catalog;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.firn.model.table.TableName;
import java.util.Collections;
import java.util.Set;
import java.util.concurrent.Executor;
import org.apache.commons.codec.digest.DigestUtils;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Which topics and queues have fed a table of which name. It is kept in the catalog's {@linkplain CatalogNotes notes}, so a
 * route can tell a table that another engine has dropped or renamed from one that it has yet to create.
 *
 * <p>A source is given as any text that no other source has, such as its kind and its id.
 */
public final class FeedHistory {
    private static final Logger LOG = LoggerFactory.getLogger(FeedHistory.class);
    private static final int MAX_REMEMBERED = 20_000;

    private record Feed(String source, TableName table) {
        /** A digest, as whoever may list the catalog's namespaces may read the notes. */
        String key() {
            return "fed." + DigestUtils.sha256Hex(source + "\n" + table).substring(0, 32);
        }
    }

    private final CatalogNotes notes;
    private final Set<Feed> recorded = Collections.newSetFromMap(Caffeine.newBuilder()
            .maximumSize(MAX_REMEMBERED)
            .<Feed, Boolean>build()
            .asMap());

    public FeedHistory(CatalogNotes notes) {
        this.notes = notes;
    }

    /** Asks the catalog. The answer says nothing about a table that was read before it, which may have been created since. */
    public boolean hasFed(String source, TableName table) {
        return notes.get(new Feed(source, table).key()).isPresent();
    }

    /** Whether this process has recorded the feed, or is doing so. */
    public boolean isRecorded(String source, TableName table) {
        return recorded.contains(new Feed(source, table));
    }

    /** Records in the background that the table has records of the source. It is cheap to call for every stored batch. */
    public void record(String source, TableName table, Executor background) {
        Feed feed = new Feed(source, table);
        if (recorded.add(feed)) {
            background.execute(() -> {
                try {
                    notes.getOrAdd(feed.key(), "true");
                } catch (RuntimeException e) {
                    recorded.remove(feed);
                    LOG.debug("Cannot record that {} has fed {}, which the next call tries again", source, table, e);
                }
            });
        }
    }
}
