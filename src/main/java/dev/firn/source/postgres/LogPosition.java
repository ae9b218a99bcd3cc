package dev.firn.source.postgres;

import org.postgresql.replication.LogSequenceNumber;

/**
 * A place among one table's changes. A table at this position has the transactions whose commit records begin before
 * {@code lsn}, and the first {@code change} of its changes in the one that begins there.
 */
record LogPosition(long lsn, long change) implements Comparable<LogPosition> {
    static LogPosition at(long lsn) {
        return new LogPosition(lsn, 0);
    }

    LogPosition next() {
        return new LogPosition(lsn, change + 1);
    }

    boolean isBefore(LogPosition other) {
        return compareTo(other) < 0;
    }

    LogPosition orLater(LogPosition other) {
        return isBefore(other) ? other : this;
    }

    /** As PostgreSQL prints it. */
    static String text(long lsn) {
        return LogSequenceNumber.valueOf(lsn).asString();
    }

    @Override
    public int compareTo(LogPosition other) {
        return lsn != other.lsn ? Long.compare(lsn, other.lsn) : Long.compare(change, other.change);
    }
}
