package dev.firn.record.decode;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.model.schema.TimePattern;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.Utf8;
import dev.firn.record.format.json.NdjsonReader;
import dev.firn.record.tape.FieldPath;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.testing.DecodingTable;
import java.math.BigDecimal;
import java.math.MathContext;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.time.LocalDateTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.junit.jupiter.api.Test;

/** The quick ways for usual JSON against the general ones, on records that are nearly usual. */
class JsonFastPathTest {
    private static final String[] COLUMNS = {
        "n long!",
        "i int",
        "s string",
        "a_name_of_many_letters string",
        "a_name_of_many_letterz long",
        "a\\b string",
        "d double",
        "b boolean",
        "at timestamptz",
        "local timestamp",
        "geo struct<lat: double, in: struct<n: long>>",
        "tags list<struct<n: long>>"
    };
    private static final List<String> TIMESTAMPS = List.of(
            "\"2026-01-02T03:04:05Z\"",
            "\"2026-01-02 03:04:05.678\"",
            "\"2024-02-29T03:04:05.123456-05:30\"",
            "\"2026-01-02T03:04:05.123456789Z\"");
    private static final Map<String, List<String>> USUAL = Map.ofEntries(
            Map.entry("n", List.of("0", "7", "123456789012345678", "9223372036854775807", "-3", "-0")),
            Map.entry("i", List.of("0", "2147483647", "-999999999", "-2147483648")),
            Map.entry("s", List.of("\"\"", "\"text of some length\"", "\"é\\n\"", "null")),
            Map.entry("a_name_of_many_letters", List.of("\"x\"")),
            Map.entry("a_name_of_many_letterz", List.of("1")),
            Map.entry("d", List.of("1.5", "2", "-0", "-0.25", "123.45678901234567", "0.123456789012345678")),
            Map.entry("b", List.of("true", "false", "null")),
            Map.entry("at", TIMESTAMPS),
            Map.entry("local", TIMESTAMPS),
            Map.entry("geo", List.of("{\"lat\":1.5,\"in\":{\"n\":1}}", "{\"in\": {}}", "{}")),
            Map.entry("tags", List.of("[{\"n\":1},null]", "[]")));
    private static final List<String> ODD_NAMES =
            List.of("N", " s", "a\\b", "a\\\\b", "\\u006e", "more", "n", "", "_rescued");
    private static final List<String> ODD_VALUES = List.of(
            "01",
            "1.0",
            "1.",
            "-",
            "-.5",
            "9007199254740993",
            "1e3",
            "1 ",
            "2147483648",
            "9999999999999999999",
            "\"7\"",
            "null",
            "nul",
            "nulls",
            "true",
            "tru",
            "falsey",
            "\"\t\"",
            "{\"n\":1,\"n\":2}",
            "{\"more\":1}",
            "{\"more\":null}",
            "[{\"more\":1}]",
            "{\"in\":{\"n\":1.5}}");

    // Each character of these stands for one byte.
    private static final List<String> TEXT = Stream.of(
                    "a",
                    "seven b",
                    "eight by",
                    " !#[]~\177",
                    "é",
                    "\u07ff",
                    "\u0800",
                    "山田",
                    "\ud7ff",
                    "\uffff",
                    "🎉",
                    "\udbff\udfff",
                    "\\\"",
                    "\\\\",
                    "\\/",
                    "\\n",
                    "\\b",
                    "\\u0000",
                    "\\u00E9",
                    "\\u20ac",
                    "\\ud83c\\udf89")
            .map(text -> new String(text.getBytes(UTF_8), ISO_8859_1))
            .toList();
    private static final List<String> BROKEN_TEXT = List.of(
            "\"",
            "\\",
            "\\x",
            "\\u12",
            "\\ud83c",
            "\\udf89",
            "\\ud83c\\u0041",
            "\t",
            "\0",
            "\37",
            "\200",
            "\303",
            "\300\200",
            "\340\237\277",
            "\345\261",
            "\355\240\200",
            "\360\217\277\277",
            "\364\220\200\200",
            "\377");

    @Property(tries = 600, seed = "20240612", shrinking = ShrinkingMode.OFF)
    void recordsAreStoredAsOverTheTape(@ForAll long seed) {
        Random random = new Random(seed);
        InputFormat format = random.nextBoolean() ? InputFormat.JSON : InputFormat.NDJSON;
        Map<String, String> properties = Map.of(
                "firn.schema.evolution", pick(List.of("add", "ignore", "reject"), random),
                "firn.schema.on-mismatch", pick(List.of("dead-letter", "adapt"), random));
        byte[] lines = Stream.generate(() -> record(random))
                .limit(12)
                .collect(Collectors.joining(random.nextBoolean() ? "\n" : "\r\n"))
                .getBytes(UTF_8);
        byte[] body = random.nextBoolean() ? lines : Mutations.of(lines, random);

        // A message with fields to add never takes the shortcut.
        assertThat(outcome(properties, Payload.of(format, body)))
                .isEqualTo(outcome(properties, new Payload(format, body, null, "{}".getBytes(UTF_8))));
    }

    @Property(tries = 50, seed = "20240613", shrinking = ShrinkingMode.OFF)
    void usualTimestampsAreThoseOfTheGeneralParser(@ForAll long seed) {
        Random random = new Random(seed);
        String column = pick(List.of("at timestamptz", "at timestamp"), random);
        DecodingTable quick = DecodingTable.of(column);
        DecodingTable general = DecodingTable.of(column);
        List<String> texts =
                Stream.generate(() -> nearlyATimestamp(random)).limit(400).toList();

        quick.lines(texts.stream().map("{'at': '%s'}"::formatted).toArray(String[]::new));
        // Only the general parser takes a space before the date.
        general.lines(texts.stream().map("{'at': ' %s'}"::formatted).toArray(String[]::new));

        assertThat(quick.rows()).hasSizeBetween(50, 350).isEqualTo(general.rows());
        assertThat(quick.warnings()).hasSameSizeAs(general.warnings());
    }

    @Property(tries = 20, seed = "20240614", shrinking = ShrinkingMode.OFF)
    void decimalsBecomeTheNearestDoubleAndWarnAsOverTheTape(@ForAll long seed) {
        Random random = new Random(seed);
        List<String> texts = Stream.generate(() -> decimal(random)).limit(1000).toList();
        DecodingTable declared = DecodingTable.of("d double");
        declared.lines(texts.stream().map("{'d': %s}"::formatted).toArray(String[]::new));
        assertThat(declared.records())
                .extracting(row -> row.getField("d"))
                .isEqualTo(texts.stream().map(Double::valueOf).toList());

        // An inferred column refuses each number whose digits would change.
        List<List<?>> outcomes = new ArrayList<>();
        for (String line : List.of("{'d': %s}", "{'d':  %s}")) {
            DecodingTable inferred = DecodingTable.of();
            inferred.lines("{'d': 0.5}");
            inferred.lines(texts.stream().map(line::formatted).toArray(String[]::new));
            outcomes.add(List.of(inferred.rows(), inferred.reasons()));
        }
        assertThat(outcomes.get(0)).isEqualTo(outcomes.get(1));
    }

    @Property(tries = 30, seed = "20240616", shrinking = ShrinkingMode.OFF)
    void textIsStoredAsOverTheTape(@ForAll long seed) {
        Random random = new Random(seed);
        StringBuilder lines = new StringBuilder();
        for (int line = 0; line < 800; line++) {
            lines.append("{\"n\":1,\"s\":\"");
            for (int piece = random.nextInt(12); piece > 0; piece--) {
                lines.append(pick(random.nextInt(100) == 0 ? BROKEN_TEXT : TEXT, random));
            }
            lines.append("\"}\n");
        }
        byte[] body = lines.toString().getBytes(ISO_8859_1);

        assertThat(outcome(Map.of(), Payload.of(InputFormat.NDJSON, body)))
                .isEqualTo(outcome(Map.of(), new Payload(InputFormat.NDJSON, body, null, "{}".getBytes(UTF_8))));
    }

    @Property(tries = 30, seed = "20240617", shrinking = ShrinkingMode.OFF)
    void utf8IsValidWhereTheJdkSaysSo(@ForAll long seed) {
        Random random = new Random(seed);
        for (int i = 0; i < 3000; i++) {
            byte[] bytes = Stream.generate(() -> pick(random.nextInt(8) == 0 ? BROKEN_TEXT : TEXT, random))
                    .limit(6)
                    .collect(Collectors.joining())
                    .getBytes(ISO_8859_1);
            int to = random.nextInt(bytes.length + 1);
            ByteBuffer text = ByteBuffer.wrap(bytes, 0, to);
            boolean isInvalid = UTF_8.newDecoder()
                    .decode(text, CharBuffer.allocate(to), true)
                    .isError();

            assertThat(Utf8.firstInvalid(bytes, 0, to)).isEqualTo(isInvalid ? text.position() : -1);
        }
    }

    @Test
    void timePatternComesBeforeTheUsualSpelling() {
        DecodingTable table =
                DecodingTable.of(Map.of(TimePattern.key("at"), "yyyy-dd-MM HH:mm:ss"), List.of(), "at timestamp");

        table.lines("{'at': '2026-01-02 03:04:05'}");

        assertThat(table.records().get(0).getField("at")).isEqualTo(LocalDateTime.of(2026, 2, 1, 3, 4, 5));
    }

    @Property(tries = 600, seed = "20240615", shrinking = ShrinkingMode.OFF)
    void fieldIsFoundAsOnATapeWithAllFields(@ForAll long seed) {
        Random random = new Random(seed);
        FieldPath field = FieldPath.parse(pick(List.of("s", "N", "at", "geo.in.n", "local"), random))
                .orElseThrow();
        byte[] lines = Stream.generate(() -> record(random))
                .limit(12)
                .collect(Collectors.joining("\n"))
                .getBytes(UTF_8);
        Payload message = Payload.of(InputFormat.NDJSON, random.nextBoolean() ? lines : Mutations.of(lines, random));

        assertThat(values(field, message, new Tape(MemoryBudget.unlimited(), field)))
                .isEqualTo(values(field, message, new Tape(MemoryBudget.unlimited())));
    }

    private static List<String> values(FieldPath field, Payload message, Tape tape) {
        List<String> values = new ArrayList<>();
        for (NdjsonReader records = new NdjsonReader(message, tape, 64); records.next(); ) {
            records.parse();
            values.add(field.textIn(tape) + " in " + records.rawLength() + " bytes: " + tape.rejection());
        }
        return values;
    }

    private static List<Object> outcome(Map<String, String> properties, Payload message) {
        DecodingTable table = DecodingTable.of(properties, List.of(), COLUMNS);
        DecodeResult decoded = table.send(message);
        List<String> raw = decoded.badRecords().stream()
                .map(bad -> bad.record() + new String(bad.raw().bytes(), UTF_8))
                .toList();
        return List.of(
                table.types(),
                table.rows(),
                table.reasons(),
                table.warnings(),
                raw,
                decoded.malformed(),
                decoded.rescued(),
                decoded.wantedTypes());
    }

    private static String record(Random random) {
        String space = random.nextBoolean() ? "" : " ";
        List<String> fields = new ArrayList<>();
        for (String name : USUAL.keySet().stream().sorted().toList()) {
            if (random.nextInt(12) > 0) {
                fields.add("\"%s\":%s%s"
                        .formatted(
                                random.nextInt(60) == 0 ? pick(ODD_NAMES, random) : name,
                                space,
                                pick(random.nextInt(30) == 0 ? ODD_VALUES : USUAL.get(name), random)));
            }
        }
        Collections.shuffle(fields, random);
        return "{" + String.join("," + space, fields) + "}";
    }

    /** Any digits, those of a double as it is printed, or those of the point halfway between two doubles. */
    private static String decimal(Random random) {
        double value = random.nextDouble() * Math.pow(10, random.nextInt(20) - 7);
        value = random.nextInt(10) == 0 ? Math.scalb(1.0, Math.getExponent(value)) : value;
        BigDecimal exact = new BigDecimal(value);
        MathContext digits = new MathContext(15 + random.nextInt(5));
        BigDecimal decimal = switch (random.nextInt(4)) {
            case 0 ->
                BigDecimal.valueOf(
                        random.nextLong() % (long) Math.pow(10, 1 + random.nextInt(18)), 1 + random.nextInt(24));
            case 1 -> BigDecimal.valueOf(value);
            case 2 -> exact.round(digits);
            default ->
                exact.add(new BigDecimal(Math.nextDown(value)))
                        .divide(BigDecimal.valueOf(2))
                        .round(digits);
        };
        return decimal.toPlainString();
    }

    private static String nearlyATimestamp(Random random) {
        char[] text = "%04d-%02d-%02d%s%02d:%02d:%02d%s%s"
                .formatted(
                        random.nextInt(8) == 0 ? (9998 + random.nextInt(5)) % 10_000 : random.nextInt(10_000),
                        random.nextInt(14),
                        random.nextInt(33),
                        pick(List.of("T", " "), random),
                        random.nextInt(25),
                        random.nextInt(61),
                        random.nextInt(61),
                        pick(List.of(".0123456789012345678901", ".1234560000000000000000"), random)
                                .substring(0, random.nextInt(random.nextBoolean() ? 12 : 23)),
                        pick(
                                List.of("", "Z", "+00:00", "-17:59", "+05:30", "+18:00", "+18:01", "-01:60", "+0100"),
                                random))
                .toCharArray();
        if (random.nextInt(4) == 0) {
            text[random.nextInt(text.length)] = "/:9 T.,-".charAt(random.nextInt(8));
        }
        return new String(text);
    }

    private static String pick(List<String> choices, Random random) {
        return choices.get(random.nextInt(choices.size()));
    }
}
