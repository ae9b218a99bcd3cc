package dev.firn.table.upsert;

/**
 * What is known of one key's changes, as far as the replay of its dead letters needs it. Each number is an {@linkplain
 * Arrivals arrival}. A watch may claim less than is true, but never more. Once a key has changed after its letters,
 * further changes leave its watch as it is, and so cost no writes.
 *
 * @param unchangedSince from this arrival on, the key has had no change
 * @param versionedSince from this arrival on, it has had only upserts and deletes with a version
 * @param replacedAt the arrival of an upsert or a delete that was applied to it, or 0
 * @param awaitsReplacement whether one of its letters may have come after that upsert or delete
 */
record Watch(long unchangedSince, long versionedSince, long replacedAt, boolean awaitsReplacement) {

    /** Of a key about which nothing is known. */
    static final Watch NONE = new Watch(Arrivals.NEVER, Arrivals.NEVER, 0, true);

    /** With the proof that the key has had no change from one arrival on, and only versioned ones from another. */
    Watch knowing(long unchanged, long versioned) {
        return new Watch(
                Math.min(unchangedSince, unchanged),
                Math.min(versionedSince, Math.min(unchanged, versioned)),
                replacedAt,
                awaitsReplacement);
    }

    /** With a dead letter that is later than all of the key's changes. */
    Watch withLetter(long arrival) {
        return new Watch(Math.min(unchangedSince, arrival), Math.min(versionedSince, arrival), replacedAt, true);
    }

    /** With a change after which the key may be taken as unchanged from this arrival on. */
    Watch withChange(long after, boolean isVersioned) {
        return new Watch(
                Math.max(unchangedSince, after),
                isVersioned ? versionedSince : Math.max(versionedSince, after),
                replacedAt,
                awaitsReplacement);
    }

    /** With an upsert or a delete. One that is replayed may be older than other letters. */
    Watch withReplacement(long arrival, boolean isReplayed) {
        return awaitsReplacement
                ? new Watch(unchangedSince, versionedSince, Math.max(replacedAt, arrival), isReplayed)
                : this;
    }
}
