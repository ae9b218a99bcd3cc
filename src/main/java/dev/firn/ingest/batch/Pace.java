package dev.firn.ingest.batch;

/** How soon a batch is committed, and what it holds until then. */
public enum Pace {
    /** Its sender waits until it is durable. That is its commit on a quiet table, and its entry in the journal on a busy one. */
    DURABLE,
    /** Its sender waits for its commit, which begins as soon as it can. */
    PROMPT,
    /** It may wait up to {@code firn.commit.queue-delay} for other batches to share its commit. */
    LINGER,
    /**
     * It lingers on a quiet table. On a busy one the journal takes it, if none of its messages may be a duplicate and it
     * follows no other batch. This is for a source that gets no further messages until it has acknowledged some.
     */
    LINGER_OR_JOURNAL,
    /**
     * It lingers, and gives up its messages once they are rows that no commit can refuse, so that more rows fit in one
     * commit. If the table's columns change meanwhile, it is sent back, and its source must read the messages again. While a
     * busy table waits for its next commit, a batch without patches gives up its rows too, which are staged in files.
     */
    LINGER_AS_ROWS;

    public boolean lingers() {
        return this != DURABLE && this != PROMPT;
    }
}
