package dev.firn.table.deadletter;

import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.SchemaIdPrefix;
import dev.firn.record.format.UnreadableCause;
import java.util.Arrays;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Migrates a letter that 0.1.0 or 0.2.0 stored, as it is read from a row or a pending file. Those releases kept some facts
 * only in sentences for people, and this is the one place that takes them out of such sentences. The patterns below are
 * the releases' wording, so they stay as they are when today's wording changes.
 */
final class ReleasedLetters {
    private static final Pattern KAFKA_ORIGIN = Pattern.compile("kafka topic ([^,]+),");
    private static final String MISSING_SCHEMA = "Cannot read a value with schema id ";
    private static final Pattern PAYLOAD_FILE = Pattern.compile("/dead-letter-payloads/(_firn-[0-9a-f-]{36}\\.bin)$");

    private ReleasedLetters() {}

    /** A row's format, without the suffixes by which 0.2.0 kept 0.1.0 from replaying it. */
    static String format(String stored) {
        return stored.replace("+shared", "").replace("+change", "");
    }

    /** The name of the file that holds the payload of a letter with this reason, if one does. */
    static @Nullable String payloadFile(String reason) {
        Matcher file = PAYLOAD_FILE.matcher(reason);
        return file.find() ? file.group(1) : null;
    }

    /** The letter as Firn would store it today. One that is upgraded already stays the same. */
    static DeadLetter upgrade(DeadLetter letter) {
        Payload value = letter.raw();
        Payload key = letter.key();
        String file = value.length() == 0 ? payloadFile(letter.reason()) : null;
        if (file != null) {
            value = value.withCause(new UnreadableCause.InFile(file));
        }
        Matcher origin = KAFKA_ORIGIN.matcher(letter.origin());
        if (origin.lookingAt()) {
            // A row lacks a long context that another row holds. The reason of an unreadable value is the same text.
            String why = Objects.requireNonNullElse(value.context(), letter.reason());
            value = withSubject(withoutIdBeforeJson(value), why, origin.group(1) + "-value");
            key = key == null ? null : withSubject(key, String.valueOf(key.context()), origin.group(1) + "-key");
        }
        return letter.withRaw(value, letter.reason()).withKey(key);
    }

    private static Payload withSubject(Payload payload, String why, String subject) {
        return payload.format() == InputFormat.UNREADABLE && payload.length() > 0 && why.startsWith(MISSING_SCHEMA)
                ? payload.withCause(new UnreadableCause.MissingSchema(subject))
                : payload;
    }

    /** 0.1.0 took JSON after a schema id for broken JSON. A Kafka route now takes the id off as it reads. */
    private static Payload withoutIdBeforeJson(Payload value) {
        int idBytes = value.format() == InputFormat.JSON ? SchemaIdPrefix.lengthBefore("{[", value) : 0;
        return idBytes == 0
                ? value
                : new Payload(
                        InputFormat.JSON,
                        Arrays.copyOfRange(value.array(), value.from() + idBytes, value.to()),
                        null,
                        value.extraFields());
    }
}
