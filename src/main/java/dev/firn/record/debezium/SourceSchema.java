package dev.firn.record.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.UUID;
import java.util.stream.Collectors;

/**
 * The columns that a source table had at one time.
 *
 * @param fingerprint is equal for schemas with the same names and types
 */
public record SourceSchema(String fingerprint, List<SourceColumn> columns) {
    /** That of an event which does not say what columns its table has. */
    public static final SourceSchema UNKNOWN = of(List.of());

    public static SourceSchema of(List<SourceColumn> columns) {
        return new SourceSchema(
                fingerprintOf(columns.stream()
                        .map(column -> column.foldedName() + "\0" + column.type())
                        .collect(Collectors.joining("\0"))),
                columns);
    }

    /** A short name for a text. Tables store these, so the way in which it is made never changes. */
    public static String fingerprintOf(String text) {
        return Long.toUnsignedString(
                UUID.nameUUIDFromBytes(text.getBytes(UTF_8)).getMostSignificantBits(), 36);
    }

    boolean hasSameColumnsAs(SourceSchema other) {
        return fingerprint.equals(other.fingerprint);
    }
}
