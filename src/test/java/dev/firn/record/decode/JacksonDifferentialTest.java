package dev.firn.record.decode;

import static dev.firn.testing.DecodingTable.message;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import dev.firn.model.vector.BytesVector;
import dev.firn.model.vector.LongVector;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.testing.DecodingTable;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;

/** Firn's own parsing of JSON, numbers and times, against Jackson and the JDK. */
class JacksonDifferentialTest {
    private static final JsonFactory JACKSON = new JsonFactory();
    private static final DecodingTable TABLE =
            DecodingTable.of("v string", "l long", "d double", "f float", "p decimal(18, 4)", "at timestamptz");
    private static final String[] CHARACTERS = {
        "a",
        "longer text",
        " ",
        "#",
        "!",
        "]",
        "\177",
        "é",
        "雪",
        "🧊",
        "\\\"",
        "\\\\",
        "\\/",
        "\\b",
        "\\n",
        "\\u0000",
        "\\u07FF",
        "\\u0800",
        "\\uffff",
        "\\udbff\\udfff"
    };

    @Property(tries = 40, seed = "20240609", shrinking = ShrinkingMode.OFF)
    void acceptsWhatJacksonAcceptsAndReadsTheSameTokens(@ForAll long seed) {
        Random random = new Random(seed);
        for (int i = 0; i < 500; i++) {
            byte[] value = value(random, 0).getBytes(UTF_8);
            value = i % 2 == 0 ? value : Mutations.of(value, random);
            byte[] body = ByteBuffer.allocate(value.length + 8)
                    .put("{\"v\":[".getBytes(UTF_8))
                    .put(value)
                    .put("]}".getBytes(UTF_8))
                    .array();
            DecodeResult decoded = TABLE.decode(Payload.of(InputFormat.JSON, body));
            List<String> read = null;
            if (decoded.batch().rows() == 1 && decoded.badRecords().isEmpty()) {
                BytesVector column = (BytesVector) decoded.batch().root().filled(0);
                read = tokens(("{\"v\":" + new String(column.data(), 0, column.end(0), UTF_8) + "}").getBytes(UTF_8));
                assertThat(read).isNotNull();
            }
            assertThat(read).as(new String(body, UTF_8)).isEqualTo(tokens(body));
        }
    }

    @Property(tries = 20, seed = "20240610", shrinking = ShrinkingMode.OFF)
    void numbersAreThoseOfTheJdk(@ForAll long seed) {
        Random random = new Random(seed);
        for (int i = 0; i < 300; i++) {
            String text = number(random);
            BigDecimal exact = new BigDecimal(text);
            assertThat(stored(1, text)).as(text).isEqualTo(whole(exact, BigInteger.TWO.pow(63)));
            assertThat(stored(4, text)).as(text).isEqualTo(whole(exact.movePointRight(4), BigInteger.TEN.pow(18)));
            double wide = Double.parseDouble(text);
            float narrow = Float.parseFloat(text);
            assertThat(stored(2, text)).as(text).isEqualTo(holds(wide, text) ? Double.doubleToRawLongBits(wide) : null);
            assertThat(stored(3, text))
                    .as(text)
                    .isEqualTo(holds(narrow, text) ? (long) Float.floatToRawIntBits(narrow) : null);
        }
    }

    @Property(tries = 2000, seed = "20240611", shrinking = ShrinkingMode.OFF)
    void timestampsAreThoseOfTheJdk(@ForAll long seed) {
        Random random = new Random(seed);
        OffsetDateTime time = Instant.ofEpochSecond(
                        random.nextLong(-62_135_000_000L, 253_402_000_000L), random.nextInt(1_000_000_000))
                .atOffset(ZoneOffset.ofTotalSeconds(900 * random.nextInt(-72, 73)));
        assertThat(stored(5, '"' + DateTimeFormatter.ISO_OFFSET_DATE_TIME.format(time) + '"'))
                .isEqualTo(time.toEpochSecond() * 1_000_000 + time.getNano() / 1000);
    }

    private static Long stored(int position, String json) {
        String name = TABLE.target().schema().columns().get(position).name();
        DecodeResult decoded = TABLE.decode(message(InputFormat.JSON, "{\"" + name + "\":" + json + "}"));
        return decoded.batch().rows() == 0
                ? null
                : ((LongVector) decoded.batch().root().filled(position)).values()[0];
    }

    private static Long whole(BigDecimal value, BigInteger bound) {
        boolean fits = value.stripTrailingZeros().scale() <= 0
                && value.toBigInteger().abs().compareTo(bound) < 0;
        return fits ? value.longValueExact() : null;
    }

    private static boolean holds(double rounded, String text) {
        BigDecimal exact = new BigDecimal(text);
        return Double.isFinite(rounded)
                && (rounded != 0 || exact.signum() == 0)
                && (!text.matches("-?\\d+") || new BigDecimal(rounded).compareTo(exact) == 0);
    }

    /** Jackson's tokens, or null if the bytes are not one JSON value in valid Unicode. */
    private static List<String> tokens(byte[] json) {
        List<String> tokens = new ArrayList<>();
        try (JsonParser parser = JACKSON.createParser(
                UTF_8.newDecoder().decode(ByteBuffer.wrap(json)).toString())) {
            do {
                JsonToken token = parser.nextToken();
                if (!UTF_8.newEncoder().canEncode(parser.getText())) {
                    return null;
                }
                tokens.add(token + parser.getText());
            } while (!parser.getParsingContext().inRoot());
            return parser.nextToken() == null ? tokens : null;
        } catch (IOException e) {
            return null;
        }
    }

    private static String value(Random random, int depth) {
        String space = List.of("", "", " ", "\r\n\t").get(random.nextInt(4));
        return switch (random.nextInt(depth > 3 ? 4 : 7)) {
            case 0 -> List.of("true", "false", "null").get(random.nextInt(3));
            case 1 -> number(random);
            case 2, 3 -> string(random);
            case 4 ->
                Stream.generate(() -> space + value(random, depth + 1))
                        .limit(random.nextInt(4))
                        .collect(Collectors.joining(space + ",", "[", space + "]"));
            default ->
                Stream.generate(() -> string(random) + space + ":" + space + value(random, depth + 1))
                        .limit(random.nextInt(4))
                        .collect(Collectors.joining("," + space, "{" + space, "}"));
        };
    }

    private static String string(Random random) {
        return random.ints(random.nextInt(8), 0, random.nextBoolean() ? 7 : CHARACTERS.length)
                .mapToObj(i -> CHARACTERS[i])
                .collect(Collectors.joining("", "\"", "\""));
    }

    private static String number(Random random) {
        return (random.nextBoolean() ? "-" : "")
                + new BigInteger(random.nextInt(70), random)
                + List.of("", "", ".0", "." + new BigInteger(random.nextInt(70), random))
                        .get(random.nextInt(4))
                + List.of("", "", "e" + random.nextInt(-8, 9), "E" + random.nextInt(-350, 350))
                        .get(random.nextInt(4));
    }
}
