package dev.firn.record.value;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.tape.PlainText;
import dev.firn.testing.DecodingTable;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Digits that a column would drop make a misfit, and those that Firn spells are plain. */
class ExactValuesTest {
    @ParameterizedTest
    @CsvSource({
        "99999999999999.99, false", "0.30000000000000005, false", "9007199254740993.0, false",
                "1.23456789012e-320, false",
        "0.30000000000000004, true", "0.10000000000000001, true", "1.000000000000000056e-01, true",
                "0.100000000000000000000, true",
        "5.960464477539063e-8, true", "5e-324, true", "-99999999999999.98, true"
    })
    void inferredDoubleTakesOnlyFractionsThatItGivesBack(String number, boolean fits) {
        DecodingTable fresh = DecodingTable.of();
        DecodingTable known = DecodingTable.of();
        known.lines("{'v':0.5}");

        fresh.lines("{'v':" + number + "}");

        assertThat(fresh.types()).isEqualTo(fits ? "v: double" : "v: string");
        assertThat(known.lines("{'v':" + number + "}").badRecords()).hasSize(fits ? 0 : 1);
    }

    @Test
    void quickCheckOfLongFractionsAgreesWithExactArithmetic() {
        Random random = new Random(1);
        List<BigDecimal> numbers = IntStream.range(0, 4000)
                .mapToObj(i -> BigDecimal.valueOf(
                        random.nextLong(100_000_000_000_000L, 10_000_000_000_000_000L) * 10 + 3, random.nextInt(3, 18)))
                .toList();
        DecodingTable table = DecodingTable.of();
        table.lines("{'v':0.5}");

        List<BigDecimal> refused = table
                .lines(numbers.stream()
                        .map(number -> "{'v':" + number.toPlainString() + "}")
                        .toArray(String[]::new))
                .badRecords()
                .stream()
                .map(bad -> numbers.get(bad.record() - 1))
                .toList();

        assertThat(refused)
                .isNotEmpty()
                .isEqualTo(numbers.stream()
                        .filter(number -> new BigDecimal(number.doubleValue())
                                        .round(new MathContext(number.precision()))
                                        .compareTo(number)
                                != 0)
                        .toList());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            timestamptz | '2024-05-06T07:08:09.123456000Z' | '2024-05-06T07:08:09.123456001Z'
            timestamp | 1700000000123456000 | 1700000000123456001
            timestamp_ns | 1700000000.123456789 | 1700000000.1234567891
            timestamp_ns | '2024-05-06 07:08:09.1234567890' | '2024-05-06 07:08:09.1234567891'
            time | '07:08:09.123456' | '07:08:09.1234561'
            """)
    void keyLosesNoDigitsOfATime(String type, String whole, String tooFine) {
        DecodingTable table = DecodingTable.keyed(
                List.of("k"),
                Map.of("format-version", "3", "firn.schema.on-mismatch", "adapt"),
                "k " + type,
                "other " + type);

        table.lines("{'k':" + tooFine + "}", "{'k':" + whole + ",'other':" + tooFine + "}");

        assertThat(table.reasons()).singleElement().asString().contains("column k", "last digits");
        assertThat(table.warnings()).singleElement().asString().contains("Column other", "cut");
    }

    @Test
    void versionLosesNoDigitsOfATime() {
        DecodingTable table = DecodingTable.keyed(
                List.of("id"), Map.of("firn.upsert.version-column", "at"), "id long", "at timestamptz");

        table.lines("{'id':1,'at':'2024-05-06T07:08:09.123456001Z'}");

        assertThat(table.reasons())
                .singleElement()
                .asString()
                .contains("last digits", "remove firn.upsert.version-column");
    }

    @Test
    void reasonAdvisesNoConversionThatWouldBeRefused() {
        DecodingTable keyed = DecodingTable.keyed(List.of("id"), Map.of(), "id int");
        DecodingTable partitioned = DecodingTable.of(Map.of(), List.of("n"), "n long");

        keyed.lines("{'id':'a-7'}", "{'id':3000000000}");
        partitioned.lines("{'n':1.5}");

        assertThat(keyed.reasons().get(0)).contains("new table").doesNotContain("\"convert\"");
        assertThat(keyed.reasons().get(1)).contains("declare id as long").doesNotContain("new table");
        assertThat(partitioned.reasons().get(0)).contains("new table").doesNotContain("\"convert\"");
    }

    @ParameterizedTest
    @CsvSource({
        "2.5e7, 25000000, 25000000",
        "5e-4, 0.0005, 0.0005",
        "-1.5, -1.5, -1.5",
        "0, 0, 0",
        "-0.0, -0, -0.0",
        "1e20, 100000000000000000000, 100000000000000000000",
        "2e23, 200000000000000000000000, 200000000000000000000000.0"
    })
    void doubleIsSpeltInPlainDigitsThatReadBackAsIt(double value, String text, String json) {
        DecodingTable table = DecodingTable.of("v double");

        table.lines("{'v':" + PlainText.asJson(value, false) + "}");

        assertThat(PlainText.of(value, false)).isEqualTo(text);
        assertThat(PlainText.asJson(value, false)).isEqualTo(json);
        assertThat(table.rows()).containsExactly("{v=" + value + "}");
    }
}
