package dev.firn.record.decode;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.testing.DecodingTable;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;

/** The quick way for CSV against the tape, on rows that are nearly usual. */
class CsvFastPathTest {
    private static final String[] COLUMNS = {
        "n long!",
        "i int",
        "s string",
        "d double",
        "b boolean",
        "at timestamptz",
        "local timestamp",
        "day date",
        "geo struct<lat: double>"
    };
    private static final List<String> TIMESTAMPS = List.of(
            "2026-01-02T03:04:05Z",
            "2026-01-02 03:04:05.678",
            "2024-02-29T03:04:05.123456-05:30",
            "2026-01-02T03:04:05.123456789Z",
            "1700000000");
    private static final Map<String, List<String>> USUAL = Map.of(
            "n", List.of("0", "7", "123456789012345678", "9223372036854775807", "-3", "-0"),
            "i", List.of("0", "2147483647", "-999999999", "-2147483648", "", "\"5\""),
            "s", List.of("", "text of some length", "\"a,b;\"\"c\"\"\"", "\"two\nlines\"", "NULL", " é ", "5\" disk"),
            "d",
                    List.of(
                            "1.5",
                            "2",
                            "-0",
                            "-0.25",
                            "123.45678901234567",
                            "0.0012345678901234567",
                            "1.500",
                            "0.500",
                            ""),
            "b", List.of("true", "false", "TRUE", ""),
            "at", TIMESTAMPS,
            "local", TIMESTAMPS,
            "day", List.of("2026-01-02", ""),
            "geo", List.of(""));
    private static final List<String> ODD_NAMES = List.of("N", "more", "n", "", "_rescued");
    private static final List<String> ODD_VALUES = List.of(
            "",
            " ",
            "01",
            "+1",
            "1.0",
            "1.",
            "1,5",
            "\"1,500\"",
            "-",
            "-.5",
            "9007199254740993",
            "1e3",
            "1 ",
            " 1",
            "2147483648",
            "9999999999999999999",
            "0.12345678901234567890",
            "null",
            "N/A",
            "truely",
            "\"\"",
            "2026-01-02T03:04:05 ",
            "{}");

    @Property(tries = 800, seed = "20240618", shrinking = ShrinkingMode.OFF)
    void rowsAreStoredAsOverTheTape(@ForAll long seed) {
        Random random = new Random(seed);
        Map<String, String> properties = Map.of(
                "firn.schema.evolution", pick(List.of("add", "ignore", "reject"), random),
                "firn.schema.on-mismatch", pick(List.of("dead-letter", "adapt"), random));
        String delimiter = pick(List.of(",", ",", ", ", ";", "\t"), random);
        InputFormat format = delimiter.equals("\t") ? InputFormat.TSV : InputFormat.CSV;
        List<String> names = new ArrayList<>(USUAL.keySet().stream()
                .sorted()
                .filter(name -> random.nextInt(12) > 0)
                .toList());
        Collections.shuffle(names, random);
        StringBuilder text = new StringBuilder(names.stream()
                .map(name -> random.nextInt(50) == 0 ? pick(ODD_NAMES, random) : name)
                .collect(Collectors.joining(delimiter, "", "\n")));
        for (int row = 0; row < 12; row++) {
            text.append(names.stream()
                    .map(name -> pick(random.nextInt(15) == 0 ? ODD_VALUES : USUAL.get(name), random))
                    .collect(Collectors.joining(delimiter, "", "\r\n")));
        }
        byte[] rows = text.toString().getBytes(UTF_8);
        byte[] body = random.nextInt(4) > 0 ? rows : Mutations.of(rows, random);
        boolean isInferred = random.nextInt(3) == 0;

        // A message with fields to add never takes the shortcut.
        assertThat(outcome(properties, isInferred, Payload.of(format, body)))
                .isEqualTo(outcome(properties, isInferred, new Payload(format, body, null, "{}".getBytes(UTF_8))));
    }

    private static List<Object> outcome(Map<String, String> properties, boolean isInferred, Payload message) {
        DecodingTable table = isInferred
                ? DecodingTable.of(
                        Map.of("firn.schema.on-mismatch", properties.get("firn.schema.on-mismatch")), List.of())
                : DecodingTable.of(properties, List.of(), COLUMNS);
        if (isInferred) {
            table.lines(
                    "{'n': 1, 'i': 1, 's': 'a', 'd': 0.5, 'b': true, 'at': '2026-01-02T03:04:05Z', 'local': '2026-01-02 03:04:05'}");
        }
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

    private static String pick(List<String> choices, Random random) {
        return choices.get(random.nextInt(choices.size()));
    }
}
