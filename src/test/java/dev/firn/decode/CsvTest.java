package dev.firn.decode;

import static dev.firn.testing.DecodingTable.message;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.format.BadRecord;
import dev.firn.format.InputFormat;
import dev.firn.format.Payload;
import dev.firn.testing.DecodingTable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class CsvTest {
    private final DecodingTable table = DecodingTable.of();

    @ParameterizedTest
    @ValueSource(
            strings = {
                "city,n\n'Köln; Süd, Ost',3\nOslo,4\n",
                "\ufeffcity;n\r\n'Köln; Süd, Ost';3\r\n;\r\n\r\nOslo;4\r\n;;\r\n",
                "city\tn\rKöln; Süd, Ost\t3\rOslo\t4",
                "\n,\n'city','n'\n'Köln; Süd, Ost','3'\n  \n'Oslo','4'",
                "sep=|\ncity|n\nKöln; Süd, Ost|3\nOslo|4\n",
                "city, n ,\n'Köln; Süd, Ost', 3,\nOslo, 4 ,\n"
            })
    void fileAsPeopleSaveItGivesTheSameRows(String body) {
        table.send(InputFormat.CSV, body.replace('\'', '"'));
        assertThat(table.reasons()).isEmpty();
        assertThat(table.types()).isEqualTo("city: string, n: long");
        assertThat(table.rows()).containsExactly("{city=Köln; Süd, Ost, n=3}", "{city=Oslo, n=4}");
    }

    @Test
    void delimiterIsTheOneThatExplainsTheRows() {
        table.send(InputFormat.CSV, "price, EUR;mass, kg\n1,5;2,5\n");
        table.send(InputFormat.CSV, "id,\"a;b\"\n1,\"x;y\"\n");
        table.send(InputFormat.TSV, "note\nx;y,z\n");
        assertThat(table.rows()).containsExactly("{price, EUR=1,5, mass, kg=2,5}", "{id=1, a;b=x;y}", "{note=x;y,z}");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0 -12 | long
            3 .5 1e3 | double
            TRUE false | boolean
            2021-12-31 | date
            2021-12-31T10:00:00Z | timestamptz
            75001 01000 | string
            +4930123 | string
            89490200001234567890 | string
            3 NA | string
            12/31/2021 | string
            """)
    void cellsAreTypedOnlyWhereNothingIsLost(String cells, String type) {
        table.send(InputFormat.CSV, "v\n" + cells.replace(' ', '\n'));
        assertThat(table.types()).isEqualTo("v: " + type);
        if (type.equals("string")) {
            assertThat(table.records()).extracting(row -> row.get(0)).containsExactly((Object[]) cells.split(" "));
        }
    }

    @Test
    void emptyCellIsNullAndQuotedTextIsKept() {
        table.send(InputFormat.CSV, "s,n,never\n\" a \"\"b\"\"\r\nc\", ,\n\"\",2,\n5\" nail,,\n");
        assertThat(table.types()).isEqualTo("s: string, n: long");
        assertThat(table.rows()).containsExactly("{s= a \"b\"\r\nc}", "{n=2}", "{s=5\" nail}");
    }

    @Test
    void blankAndRepeatedNamesAreMadeDistinct() {
        table.send(InputFormat.CSV, "x,,X,x,x_3, \n1,2,3,4,5,6");
        assertThat(table.rows()).containsExactly("{x=1, column_2=2, X_2=3, x_4=4, x_3=5, column_6=6}");
    }

    @Test
    void badRowsKeepTheirBytesAndTheirHeader() {
        DecodingTable narrow = DecodingTable.of("n int");
        DecodeResult decoded =
                narrow.send(InputFormat.CSV, "n;s\r\n1;a\r\n5000000000;\"é,\n\"\"\"\r\n2;b;c\r\n3\r\n4;d\r\n5;e");
        assertThat(narrow.rows()).containsExactly("{n=1, s=a}", "{n=4, s=d}", "{n=5, s=e}");
        assertThat(decoded.badRecords()).extracting(BadRecord::record).containsExactly(2, 3, 4);
        assertThat(decoded.badRecords())
                .extracting(bad -> new String(bad.raw().bytes(), UTF_8))
                .containsExactly("5000000000;\"é,\n\"\"\"", "2;b;c", "3");

        DecodeResult replayed =
                table.send(decoded.badRecords().stream().map(BadRecord::raw).toArray(Payload[]::new));
        assertThat(table.rows()).containsExactly("{n=5000000000, s=é,\n\"}");
        assertThat(replayed.badRecords()).extracting(BadRecord::message).containsExactly(1, 2);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "Stock list\nsku,n\na,1\n",
                "Stock list\n\nsku;n\na;1\n",
                "Stock list,,\n,,\nsku,n,m\na,1,2\n",
                "sku,n\na;1\nb;2\n"
            })
    void headerThatDoesNotFitTheRowsIsMalformed(String body) {
        assertThat(table.malformed(message(InputFormat.CSV, body))).startsWith("Invalid CSV header");
    }

    @ParameterizedTest
    @ValueSource(strings = {"1,'open\n2,b\n", "1,'", "1,'a''", "1,'a'b\n2,c\n"})
    void quoteThatDoesNotCloseIsMalformed(String rows) {
        assertThat(table.malformed(message(InputFormat.CSV, ("n,s\n0,z\n" + rows).replace('\'', '"'))))
                .contains("line 3", "quote");
    }

    @Test
    void unstatedCharsetIsMalformed() {
        assertThat(table.malformed(Payload.of(InputFormat.CSV, "city\nKöln".getBytes(ISO_8859_1))))
                .contains("line 2", "charset");
        assertThat(table.malformed(Payload.of(InputFormat.CSV, "city\nOslo".getBytes(UTF_16LE))))
                .contains("charset");
    }

    @Test
    void cellMayBeLongerThanTheParsersBuffer() {
        String cell = "ab\n".repeat(200_000);
        table.send(InputFormat.CSV, "s,n\n\"" + cell + "\",1\nz,2");
        assertThat(table.records()).extracting(row -> row.get(0)).containsExactly(cell, "z");
    }
}
