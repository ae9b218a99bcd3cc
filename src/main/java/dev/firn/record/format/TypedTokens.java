package dev.firn.record.format;

import dev.firn.record.tape.PlainText;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoField;

/** Tokens that the parsers of several formats add alike. */
public final class TypedTokens {
    private static final long FARTHEST_SECOND = Long.MAX_VALUE / 1_000_000 - 1;

    private TypedTokens() {}

    /** Adds an instant. One with more than six digits is text, which keeps them for a column that holds nanoseconds. */
    public static void addInstant(long seconds, int nanos, Tape tape) {
        if (seconds > FARTHEST_SECOND
                || seconds < -FARTHEST_SECOND
                || nanos < 0
                || nanos > ChronoField.NANO_OF_SECOND.range().getMaximum()) {
            reject(
                    tape,
                    "Invalid timestamp of %d seconds and %d nanoseconds: send one in the years 1 to 9999"
                            .formatted(seconds, nanos));
        } else if (nanos % 1000 == 0) {
            tape.add(TokenType.INSTANT, seconds * 1_000_000 + nanos / 1000);
        } else {
            tape.add(TokenType.TEXT, Instant.ofEpochSecond(seconds, nanos).toString());
        }
    }

    /** Adds a time of day as text. Its new column is a {@code string}, as Spark refuses a table with a {@code time} column. */
    public static void addTimeOfDay(Duration sinceMidnight, Tape tape) {
        tape.add(TokenType.TEXT, PlainText.of(sinceMidnight));
    }

    /** Adds a null in the place of an object or array that lies too deep. */
    public static void rejectTooDeep(int maxDepth, Tape tape) {
        reject(tape, tooDeep(maxDepth));
    }

    /** Why a record that nests too deeply is bad. */
    public static String tooDeep(int maxDepth) {
        return "Cannot store a record that nests deeper than the " + maxDepth
                + " levels of firn.limits.depth: flatten it, or raise that limit";
    }

    /** Adds a null in the place of a value that makes a bad record. */
    public static void reject(Tape tape, String reason) {
        tape.rejectNext(reason);
        tape.add(TokenType.NULL, 0);
    }
}
