package dev.firn.record.debezium;

import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.text.Excerpts;
import java.time.Duration;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * When a change event happened, as far as the event and its Kafka message say. It orders the events of one source table
 * across partitions. A part that is not known is -1.
 *
 * @param sourceMillis the time of the change in the source database
 * @param log its place in the database's log
 * @param sentMillis the timestamp of its Kafka message
 */
public record SourcePosition(long sourceMillis, long log, long sentMillis, long partition, long offset) {
    private static final long NONE = -1;
    private static final int PARTS = 5;
    private static final int BINLOG_FILE_SHIFT = 40;
    // A log position orders events exactly, but may start again after a failover or an upgrade. So log positions are
    // compared only for events whose times are less than this far apart.
    private static final long CLOSE_MILLIS = Duration.ofMinutes(1).toMillis();

    public static final SourcePosition UNKNOWN = ofMessage(NONE, NONE, NONE);

    /** The names under which an event has the parts of its position. */
    record Fields(String time, String lsn, String file, String pos) {
        static final Fields OF_SOURCE = new Fields("ts_ms", "lsn", "file", "pos");
        static final Fields UNWRAPPED = new Fields("__source_ts_ms", "__lsn", "__file", "__pos");
    }

    public static SourcePosition ofMessage(long sentMillis, long partition, long offset) {
        return new SourcePosition(NONE, NONE, sentMillis, partition, offset);
    }

    /**
     * Reads what {@link #text} has written.
     *
     * @throws IllegalArgumentException if it is no such text
     */
    public static SourcePosition parse(String text) {
        if (!text.matches("-?[0-9]{1,19}(:-?[0-9]{1,19}){%d}".formatted(PARTS - 1))) {
            throw new IllegalArgumentException(
                    "Invalid from '%s': copy it from the reason for the stop, or leave it out"
                            .formatted(Excerpts.of(text)));
        }
        long[] parts = Arrays.stream(text.split(":")).mapToLong(Long::parseLong).toArray();
        return new SourcePosition(parts[0], parts[1], parts[2], parts[3], parts[4]);
    }

    public String text() {
        return sourceMillis + ":" + log + ":" + sentMillis + ":" + partition + ":" + offset;
    }

    /** False also if the two do not say which came first. */
    public boolean precedes(SourcePosition other) {
        if (differ(log, other.log) && millisApart(other) < CLOSE_MILLIS) {
            return log < other.log;
        }
        if (differ(sourceMillis, other.sourceMillis)) {
            return sourceMillis < other.sourceMillis;
        }
        if (differ(sentMillis, other.sentMillis)) {
            return sentMillis < other.sentMillis;
        }
        return partition == other.partition && offset < other.offset;
    }

    /** Whether the two were sent in the same millisecond, and nothing says which came first. */
    public boolean tiesWith(SourcePosition other) {
        return sentMillis >= 0 && sentMillis == other.sentMillis && !precedes(other) && !other.precedes(this);
    }

    /**
     * A stand-in position for an event that has none. The event's checksum takes the place of the partition, so that
     * the same event is recognised if it comes again.
     */
    static SourcePosition ofContent(byte[] event) {
        CRC32C checksum = new CRC32C();
        checksum.update(event);
        return ofMessage(NONE, checksum.getValue(), NONE);
    }

    /** Whether this is made by {@link #ofContent}. */
    public boolean namesContent() {
        return partition >= 0 && equals(ofMessage(NONE, partition, NONE));
    }

    /** This message's position, completed with the source time and the log position from an object in its event. */
    SourcePosition with(Tape tape, int object, Fields fields) {
        long lsn = number(tape, Tokens.field(tape, object, fields.lsn));
        return new SourcePosition(
                number(tape, Tokens.field(tape, object, fields.time)),
                lsn == NONE ? binlogPosition(tape, object, fields) : lsn,
                sentMillis,
                partition,
                offset);
    }

    private long millisApart(SourcePosition other) {
        if (sourceMillis >= 0 && other.sourceMillis >= 0) {
            return Math.abs(sourceMillis - other.sourceMillis);
        }
        return differ(sentMillis, other.sentMillis) ? Math.abs(sentMillis - other.sentMillis) : 0;
    }

    /** MySQL's binlog position as one number: that of the file, as in binlog.000002, and then the offset in it. */
    private static long binlogPosition(Tape tape, int object, Fields fields) {
        long pos = number(tape, Tokens.field(tape, object, fields.pos));
        int file = Tokens.field(tape, object, fields.file);
        if (pos == NONE || !Tokens.is(tape, file, TokenType.TEXT)) {
            return NONE;
        }
        long number = 0;
        for (int at = tape.from(file); at < tape.to(file); at++) {
            int digit = tape.bytes(file)[at] - '0';
            number = digit >= 0 && digit <= 9 ? 10 * number + digit : 0;
        }
        return (number << BINLOG_FILE_SHIFT) + pos;
    }

    private static long number(Tape tape, int token) {
        return Tokens.is(tape, token, TokenType.INTEGER) && tape.number(token) > 0 ? tape.number(token) : NONE;
    }

    private static boolean differ(long one, long other) {
        return one >= 0 && other >= 0 && one != other;
    }
}
