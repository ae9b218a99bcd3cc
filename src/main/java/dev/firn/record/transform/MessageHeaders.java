package dev.firn.record.transform;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.model.table.FirnTableProperties;
import dev.firn.record.format.Utf8;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The headers of a request or a message, as expressions see them: by lower-case names, and without credentials. */
public final class MessageHeaders {
    /** Nothing may be added to these. */
    public static final MessageHeaders NONE = new MessageHeaders();

    private static final int MAX_CHARS = 16 << 10;
    private static final int ENTRY_BYTES = 130;
    private static final List<String> CREDENTIAL_WORDS = List.of(
            "auth",
            "cookie",
            "token",
            "secret",
            "passw",
            "signature",
            "credential",
            "api-key",
            "api_key",
            "apikey",
            "access-key",
            "access_key",
            "subscription-key",
            "private",
            "jwt",
            "session");

    private final Map<String, String> values = new HashMap<>();
    private int chars;

    /** The values of a repeated name are joined by commas. Past 16,000 characters in all, a header is left out. */
    public void add(String name, String value) {
        if (chars + name.length() + value.length() <= MAX_CHARS) {
            chars += name.length() + value.length();
            values.merge(name.toLowerCase(Locale.ROOT), value, (first, next) -> first + "," + next);
        }
    }

    /** The same for a value in bytes, which is left out unless it is UTF-8. */
    public void add(String name, byte @Nullable [] value) {
        if (value != null && value.length <= MAX_CHARS && Utf8.firstInvalid(value, 0, value.length) < 0) {
            add(name, new String(value, UTF_8));
        }
    }

    /** Whether a table with these properties may read headers. It is quick to tell, and errs towards yes. */
    public static boolean mayBeReadBy(Map<String, String> properties) {
        return properties.entrySet().stream()
                .anyMatch(property -> property.getKey().startsWith(FirnTableProperties.TRANSFORM_PREFIX)
                        && property.getValue().contains(Variable.HEADERS.identifier()));
    }

    /** About the memory that they take. */
    public long bytes() {
        return values.isEmpty() ? 0 : 2L * chars + (long) ENTRY_BYTES * (values.size() + 1);
    }

    /** Makes them the record on a tape. */
    void putOn(Tape tape) {
        tape.begin();
        tape.add(TokenType.OBJECT, 0);
        values.forEach((name, value) -> {
            if (CREDENTIAL_WORDS.stream().noneMatch(name::contains)) {
                tape.add(TokenType.TEXT, name);
                tape.add(TokenType.TEXT, value);
            }
        });
        tape.end(0);
    }
}
