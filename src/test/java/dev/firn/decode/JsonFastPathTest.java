package dev.firn.decode;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.format.InputFormat;
import dev.firn.format.Payload;
import dev.firn.testing.DecodingTable;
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
        "geo struct<lat: double, in: struct<n: long>>",
        "tags list<struct<n: long>>"
    };
    private static final Map<String, List<String>> USUAL = Map.of(
            "n", List.of("0", "7", "123456789012345678", "9223372036854775807", "-3"),
            "i", List.of("0", "2147483647"),
            "s", List.of("\"\"", "\"text of some length\"", "\"é\\n\"", "null"),
            "a_name_of_many_letters", List.of("\"x\""),
            "a_name_of_many_letterz", List.of("1"),
            "d", List.of("1.5", "2"),
            "b", List.of("true", "false", "null"),
            "geo", List.of("{\"lat\":1.5,\"in\":{\"n\":1}}", "{\"in\": {}}", "{}"),
            "tags", List.of("[{\"n\":1},null]", "[]"));
    private static final List<String> ODD_NAMES =
            List.of("N", " s", "a\\b", "a\\\\b", "\\u006e", "more", "n", "", "_rescued");
    private static final List<String> ODD_VALUES = List.of(
            "01",
            "1.0",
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
    void timestampsInUtcAreThoseOfAnyOtherSpelling(@ForAll long seed) {
        Random random = new Random(seed);
        DecodingTable quick = DecodingTable.of("at timestamptz");
        DecodingTable general = DecodingTable.of("at timestamptz");
        List<String> texts =
                Stream.generate(() -> nearlyATimestamp(random)).limit(400).toList();

        quick.lines(texts.stream().map("{'at': '%sZ'}"::formatted).toArray(String[]::new));
        general.lines(texts.stream().map("{'at': '%sz'}"::formatted).toArray(String[]::new));

        assertThat(quick.rows()).hasSizeBetween(50, 350).isEqualTo(general.rows());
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
                raw,
                decoded.malformed(),
                decoded.rescued(),
                decoded.wantDouble());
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

    private static String nearlyATimestamp(Random random) {
        char[] text = "%04d-%02d-%02dT%02d:%02d:%02d%s"
                .formatted(
                        random.nextInt(8) == 0 ? random.nextInt(2) : random.nextInt(10_000),
                        random.nextInt(14),
                        random.nextInt(33),
                        random.nextInt(25),
                        random.nextInt(61),
                        random.nextInt(61),
                        ".0123456789".substring(0, random.nextInt(12)))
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
