package dev.firn.source.postgres;

/**
 * How much of the stream one table has. The route confirms to the server only what every table covers, and reads the stream
 * again for a table that has let a change pass. Only the route's thread uses this.
 */
final class Coverage {
    private LogPosition floor;
    // The table has no change between the floor and this.
    private long quietUntilLsn;
    // A position after each of the table's changes that the stream has passed since it last began.
    private LogPosition passed;

    Coverage(LogPosition floor, long quietUntilLsn, LogPosition passed) {
        this.floor = floor;
        this.quietUntilLsn = quietUntilLsn;
        this.passed = passed;
    }

    /** The position that the table is known to have reached. If it is found before this, it has been set back. */
    LogPosition floor() {
        return floor;
    }

    /** The table needs no change from before this. */
    LogPosition upTo() {
        return floor.orLater(LogPosition.at(quietUntilLsn));
    }

    /** Whether the table has every change of its own that the stream has passed. */
    boolean isComplete() {
        return !upTo().isBefore(passed);
    }

    void stored(LogPosition position) {
        floor = floor.orLater(position);
    }

    void passed(LogPosition after) {
        passed = passed.orLater(after);
    }

    void streamReached(long lsn) {
        if (isComplete()) {
            quietUntilLsn = Math.max(quietUntilLsn, lsn);
        }
    }

    void streamBeganAt(long lsn) {
        passed = LogPosition.at(lsn);
    }

    /** Gives up the changes before this position, so that only a table which is copied after it counts as whole. */
    void release(long lsn) {
        floor = LogPosition.at(lsn);
        quietUntilLsn = lsn;
    }
}
