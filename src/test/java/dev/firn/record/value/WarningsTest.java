package dev.firn.record.value;

import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.InputFormat;
import dev.firn.testing.DecodingTable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class WarningsTest {
    private final DecodingTable table = DecodingTable.of();

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            1; 2; 3; Total | like numbers, because of "Total"
            kg; 1.5; 2.5 | like numbers, because of "kg"
            $0.5; $12; $3 | like numbers, because of "$0.5"
            12%; 7.5% | like numbers
            1,234; 12; 1,234,567.5 | like numbers
            1.234,50 €; 12,00 € | like numbers
            (12.50); 3.25 | like numbers
            +1.5; -2.5 | like numbers
            03/04/2024; 12/31/2024 | like dates, because of "03/04/2024"
            3/4/24 1:05 PM | firn.column.v.format
            Apr 3, 2024; 3-Apr-24 | like dates
            2024-04-03; 2024-04-03T10:00:00Z | like dates
            0.12345678901234567891 | more digits than a double
            """)
    void newTextColumnOfMostlyNumbersOrDatesIsWarnedOf(String cells, String cause) {
        send(cells);

        assertThat(table.types()).isEqualTo("v: string");
        assertThat(table.warnings())
                .singleElement()
                .asString()
                .contains("New column v is text", cause, "\"convert\": true");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "94110; 75001; 02134",
                "1; a; b",
                "1.2.3; 10.4.1",
                "192.168.100.200",
                "12E3; 700100",
                "13:45",
                "1; NA; 2.5",
                "2024-04-03"
            })
    void cleanColumnIsNot(String cells) {
        send(cells);

        assertThat(table.warnings()).isEmpty();
    }

    @Test
    void numbersThatJsonQuotesAreWarnedOfUnlessTheyNeedTheQuotes() {
        table.lines("{'price': '19.99', 'zip': '02134', 'id': '1234567890123456789'}");

        assertThat(table.warnings()).singleElement().asString().contains("New column price is text", "quotes");
    }

    @Test
    void serialDatesOfASpreadsheetAreWarnedOf() {
        table.send(
                InputFormat.CSV,
                "Order Date,paidAt,salary,flat,day\n45659,45659.5,45659,45659,45659\n45660,,45660,45660,7");

        assertThat(table.warnings())
                .satisfiesExactly(
                        warning -> assertThat(warning).contains("column Order Date", "spreadsheet"),
                        warning -> assertThat(warning).contains("column paidAt", "spreadsheet"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            timestamptz | '2024-05-06T07:08:09.123456789Z' | cut
            timestamptz | '2024-05-06T07:08:09.1234567+02:00' | cut
            timestamptz | 1600000000250001999 | cut
            time | '07:08:09.1234567' | cut
            timestamp | '2024-05-06T07:08:09+02:00' | dropped the offset
            double | 0.12345678901234567891 | rounded
            timestamptz | '2024-05-06T07:08:09.123456000Z' |
            timestamptz | '2024-05-06T07:08:09+02:00' |
            timestamp | '2024-05-06T07:08:09Z' |
            timestamp | 1600000000 |
            timestamp | 0 |
            """)
    void valueThatIsStoredWithALossIsWarnedOfOnce(String type, String json, String cause) {
        DecodingTable declared = DecodingTable.of("v " + type);

        assertThat(declared.lines("{'v': " + json + "}", "{'v': " + json + "}").accepted())
                .containsExactly(2);
        assertThat(declared.warnings())
                .hasSize(cause == null ? 0 : 1)
                .allMatch(text -> text.startsWith("Column v") && text.contains(cause));
    }

    private void send(String cells) {
        table.send(InputFormat.CSV, "v\n\"" + cells.replace("; ", "\"\n\"") + "\"");
    }
}
