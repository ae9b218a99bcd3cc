package dev.firn.record.debezium;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;

/** Knows the placeholder that Debezium sends for a large value which an update has left alone, in each of its forms. */
final class UnavailableValues {
    private static final String PLACEHOLDER = "__debezium_unavailable_value";
    private static final byte[] BYTES = PLACEHOLDER.getBytes(UTF_8);

    // As text, as bytes in Base64 and in hexadecimal digits, and as an hstore that is sent as JSON text.
    private static final List<String> TEXTS = List.of(
            PLACEHOLDER,
            Base64.getEncoder().encodeToString(BYTES),
            HexFormat.of().formatHex(BYTES),
            "{\"%1$s\":\"%1$s\"}".formatted(PLACEHOLDER));

    private static final String IN_UUID_ARRAY = UUID.nameUUIDFromBytes(BYTES).toString();

    private UnavailableValues() {}

    static boolean isPlaceholder(Tape tape, int token) {
        int content = tape.after(token) - token - 1;
        return switch (tape.kind(token)) {
            case ARRAY ->
                content == 1
                        ? isScalar(tape, token + 1) || Tokens.isText(tape, token + 1, IN_UUID_ARRAY)
                        : content == BYTES.length && isEachByte(tape, token + 1);
            case OBJECT -> content == 2 && Tokens.isText(tape, token + 1, PLACEHOLDER) && isScalar(tape, token + 2);
            default -> isScalar(tape, token);
        };
    }

    private static boolean isScalar(Tape tape, int token) {
        for (int i = 0; i < TEXTS.size(); i++) {
            if (Tokens.isText(tape, token, TEXTS.get(i))) {
                return true;
            }
        }
        return tape.kind(token) == TokenType.BINARY && Tokens.hasBytes(tape, token, BYTES);
    }

    private static boolean isEachByte(Tape tape, int first) {
        return IntStream.range(0, BYTES.length)
                .allMatch(i -> tape.kind(first + i) == TokenType.INTEGER && tape.number(first + i) == BYTES[i]);
    }
}
