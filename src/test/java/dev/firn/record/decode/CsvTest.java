package dev.firn.record.decode;

import static dev.firn.testing.DecodingTable.message;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16LE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.BadRecord;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.testing.DecodingTable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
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
        assertThat(table.rows()).containsExactly("{price, EUR=1.5, mass, kg=2.5}", "{id=1, a;b=x;y}", "{note=x;y,z}");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            0 -12 | long
            3 .5 1e+3 1.5E3 | double
            1 NaN -Infinity inf | double
            Nan | string
            12E3 45E0134 700100 | string
            2024/04/03 15.04.2024 | date
            1.2.2024 | string
            NA null | string
            NA Oslo | string
            TRUE false | boolean
            2021-12-31 | date
            2021-12-31T10:00:00Z | timestamptz
            75001 01000 | string
            +4930123 | string
            89490200001234567890 | decimal(38, 0)
            NA 3 n/a NULL \\N | long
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
                "sku,n\na;1\nb;2\n",
                "price\n19,99\n0,75\n",
                "name\nDoe, John\nRoe, Jane\n",
                "name,team\nAnn,Sales,Oslo\nBo,Legal,Bern\n",
                "2,bob\n3,cy\n",
                "Stock list,,\n1,a,2\n3,b,4\n",
                "ann,2024-05-19\nbo,2024-05-20\n",
                "name,\nAnn,\nBo,\nCy,x\nDi,\n"
            })
    void doubtfulHeaderIsMalformed(String body) {
        assertThat(table.malformed(message(InputFormat.CSV, body))).startsWith("Invalid CSV header");
    }

    @ParameterizedTest
    @ValueSource(strings = {"1,'open\n2,b\n", "1,'", "1,'a''", "1,'a,'b\n2,c\n"})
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

    @ParameterizedTest
    @EnumSource(names = {"CSV", "TSV"})
    void quotesThatWouldJoinWholeRowsOfTsvAreText(InputFormat format) {
        table.send(
                format,
                "id\ts\tn\n1\t'Open\t1\n2\tPlain\t2\n3\tDisc 12'\t3\n4\t'a\nb'\t4\n5\t'Last\t5".replace('\'', '"'));

        assertThat(table.records())
                .extracting(row -> row.get(1))
                .containsExactly("\"Open", "Plain", "Disc 12\"", "a\nb", "\"Last");
    }

    @Test
    void quotedWordWithTextAfterItIsTextAndSpacesAroundQuotesAreNot() {
        table.send(InputFormat.CSV, "s,n\n'Weird Al' Yankovic,1\n 'a, b' ,2\n ' nail,3\n12',4".replace('\'', '"'));

        assertThat(table.records())
                .extracting(row -> row.get(0))
                .containsExactly("\"Weird Al\" Yankovic", "a, b", " \" nail", "12\"");
    }

    @Test
    void barSplitsRowsButNotTheCellsOfALoneColumn() {
        table.send(InputFormat.CSV, "id|name\n1|Ann, Dr\n2|Bo\n");
        table.send(InputFormat.CSV, "name\na|b\nc|d\n");

        assertThat(table.rows()).containsExactly("{id=1, name=Ann, Dr}", "{id=2, name=Bo}", "{name=a|b}", "{name=c|d}");
    }

    @Test
    void newColumnsKeepTheOrderOfTheHeader() {
        table.send(InputFormat.CSV, "a,b,c\n,,3\n,5,6\n7,8,9");

        assertThat(table.types()).isEqualTo("a: long, b: long, c: long");
    }

    @Test
    void decimalCommaMakesPointsGroupThousands() {
        table.send(InputFormat.CSV, "price;qty;ip\n19,99;1.500;192.168.100.200\n-1.234,56;1.000.000;\n1,234; 12 ;");

        assertThat(table.rows())
                .containsExactly(
                        "{price=19.99, qty=1500, ip=192.168.100.200}",
                        "{price=-1234.56, qty=1000000}",
                        "{price=1.234, qty=12}");
        assertThat(table.warnings()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ; | 0,5 | 12000.0
            ; | 0.5 | 12.0
            ; | x |
            ; | 0,5/0.5 |
            TAB | x | 12.0
            TAB | 0,5 | 12000.0
            TAB | 0,5/0.5 |
            , | x | 12.0
            """)
    void numberWithTwoReadingsFollowsTheRestOfItsFile(String delimiter, String others, Double stored) {
        String body =
                ("v;other\n12.000;x\n;" + others.replace("/", "\n;")).replace(";", delimiter.replace("TAB", "\t"));
        DecodingTable declared = DecodingTable.of("v double");

        declared.send(InputFormat.CSV, body);
        table.send(InputFormat.CSV, body);

        assertThat(declared.records().get(0).get(0)).isEqualTo(stored);
        assertThat(declared.reasons())
                .hasSize(stored == null ? 1 : 0)
                .allMatch(reason -> reason.contains("decimal=comma"));
        assertThat(table.types().startsWith("v: string")).isEqualTo(stored == null);
    }

    @Test
    void badRowKeepsTheDecimalMarkOfItsFile() {
        DecodeResult decoded = DecodingTable.of("s uuid").send(InputFormat.CSV, "qty;price;s\n1.500;2;a\n1;0,5;\n");

        table.send(decoded.badRecords().get(0).raw());

        assertThat(table.rows()).containsExactly("{qty=1500, price=2, s=a}");
    }

    @Test
    void senderMayStateWhatTheFileLeavesOpen() {
        table.send(
                stated("decimal=comma", "a;b\n1.500;2\n"),
                stated("decimal=point", "c;d\n1.500;2\n"),
                stated("header=present", "land,2024\nNO,5\n"));
        table.send(InputFormat.CSV, "land,2025\nSE,6\n");

        assertThat(table.rows())
                .containsExactly("{a=1500, b=2}", "{c=1.5, d=2}", "{land=NO, 2024=5}", "{land=SE, 2025=6}");
    }

    @Test
    void idThatASpreadsheetHasShortenedIsNoNumber() {
        table.send(InputFormat.CSV, "id,known,large\n765629939811020801,1,1.5E+17\n7.65629E+17,2,3\n");
        table.send(InputFormat.CSV, "known\n7.65629E+17\n");

        assertThat(table.types()).isEqualTo("id: string, known: long, large: double");
        assertThat(table.reasons()).singleElement().asString().contains("spreadsheet");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            Staff list/name,team,city/Ann,Sales,Oslo/Bo,Legal,Bern | 1
            Staff list,,/As of March,,/,,/name,team,city/Ann,Sales,Oslo/Bo,Legal,Bern | 3
            Staff list;;/name;team;city/Ann;Sales;Oslo/Bo;Legal;Bern | 1
            Staff, March//name;team;city/Ann;Sales;Oslo/Bo;Legal;Bern | 2
            Staff list,,/Author:,Cy,/Pages:,2,/,,/name,team,city/Ann,Sales,Oslo/Bo,Legal,Bern | 4
            `# one, two, three/#/# it says,"so/name,team,city/Ann,Sales,Oslo/Bo,Legal,Bern` | 3
            `# one, two, three/name,team,city/Ann,Sales,Oslo/Bo,Legal,Bern` | 1
            name,team,city/Ann,Sales,Oslo,/Bo,Legal,Bern, | 0
            name,team,city,/Ann,Sales,Oslo/Bo,Legal,Bern | 0
            """)
    void linesAboveTheHeaderAndALastDelimiterArePassedOver(String lines, int above) {
        table.send(InputFormat.CSV, lines.replace('/', '\n'));

        assertThat(table.types()).isEqualTo("name: string, team: string, city: string");
        assertThat(table.rows())
                .containsExactly("{name=Ann, team=Sales, city=Oslo}", "{name=Bo, team=Legal, city=Bern}");
        assertThat(table.warnings())
                .hasSize(above == 0 ? 0 : 1)
                .allMatch(text -> text.startsWith("Passed over " + above + " line"));
    }

    @Test
    void headerIsNotTakenForANote() {
        table.send(InputFormat.CSV, "#,n\n1,a\n");
        table.send(InputFormat.CSV, "# x,n\n2,b\n");
        table.send(InputFormat.CSV, "n,m\nc,1\nd,e,f\ng,2\nh,3\n");
        table.send(InputFormat.CSV, "# note\n".repeat(80) + "n\ni\n");

        assertThat(table.rows())
                .containsExactly("{#=1, n=a}", "{n=b, # x=2}", "{n=c, m=1}", "{n=g, m=2}", "{n=h, m=3}", "{n=i}");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            `# host,role/web,front/db,back` | {# host=web, role=front}
            name,city,//ann,oslo,x//bob,rome,y | {name=ann, city=oslo, column_3=x}
            Sales, by region//region,n/x,1/y,2 | {region=x, n=1}
            """)
    void headerIsFoundAboveRowsOfText(String lines, String firstRow) {
        table.send(InputFormat.CSV, lines.replace('/', '\n'));

        assertThat(table.rows()).hasSize(2).startsWith(firstRow);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "name,age,/ann,unknown,see note/bob,5,",
                "name,city,/ann,oslo,/,,/bob,rome,x/cy,bern,",
                "name,/ann,oslo/bob,",
                "#host,port/web,none/db,5432",
                "name, age/ann,none/bob,5"
            })
    void lineThatCouldBeTheHeaderIsNotPassedOver(String lines) {
        String body = lines.replace('/', '\n');
        assertThat(table.malformed(message(InputFormat.CSV, body))).contains("could be line 1 or", "header=present");

        table.send(stated("header=present", body));
        int rows = (int) body.lines().skip(1).filter(line -> !line.equals(",,")).count();
        assertThat(table.rows()).hasSize(rows);
        // The table's columns now tell which line it is.
        table.send(InputFormat.CSV, body);
        assertThat(table.rows()).hasSize(2 * rows);
    }

    @Test
    void oneBadRowDoesNotMakeTheHeaderATitleUnderAnotherDelimiter() {
        table.send(InputFormat.CSV, "name,tag\nann,a|b\nbob,d|5\ncy,e|6\ndi,x,y|3\n");

        assertThat(table.rows()).hasSize(3).startsWith("{name=ann, tag=a|b}");
        assertThat(table.reasons()).hasSize(1);
    }

    @Test
    void fileWithoutItsLineBreaksIsMalformed() {
        assertThat(table.malformed(message(InputFormat.CSV, "id,name1,ann2,bob")))
                .contains("curl -d");
        assertThat(table.send(InputFormat.CSV, "id,name\n").malformed()).isEmpty();
        assertThat(table.send(InputFormat.CSV, "").malformed()).isEmpty();
    }

    @Test
    void delimiterMayBeAnotherThanTheTypeSays() {
        table.send(InputFormat.TSV, "id,name\n1,Ann\n");
        table.send(InputFormat.CSV, "id\tname\n2\tBo\n");

        assertThat(table.rows()).containsExactly("{id=1, name=Ann}", "{id=2, name=Bo}");
    }

    @Test
    void nullMarkersAreNullOutsideTextColumns() {
        DecodingTable declared = DecodingTable.of("n long", "on date", "s string");
        declared.send(InputFormat.CSV, "n,on,s\nNA,n/a,NA\nnull,\\N,NULL");

        assertThat(declared.rows()).containsExactly("{s=NA}", "{s=NULL}");
    }

    @Test
    void absentHeaderIsTheTablesColumnsAlsoInADeadLetter() {
        DecodingTable narrow = DecodingTable.of("id int", "_rescued string", "a\"b string");
        DecodeResult decoded = narrow.send(headless("\ufeff1;x, y, z\n5000000000;y\n2;z;7\n3;w\n"));
        DecodingTable wide = DecodingTable.of("a\"b string", "id long", "more long");
        wide.send(decoded.badRecords().get(0).raw());
        DecodingTable longer = DecodingTable.of("id int", "s string", "more long");
        longer.send(decoded.badRecords().get(1).raw());

        assertThat(narrow.rows()).containsExactly("{id=1, a\"b=x, y, z}", "{id=3, a\"b=w}");
        assertThat(wide.rows()).containsExactly("{a\"b=y, id=5000000000}");
        assertThat(longer.rows()).containsExactly("{id=2, s=z, more=7}");
        assertThat(narrow.decode(headless("4,a,\n5,b,\n")).accepted()).containsExactly(2);
        assertThat(narrow.malformed(headless("1,2,3\n"))).contains("header=absent", "2 columns");
        assertThat(table.malformed(headless("1,2\n"))).contains("header=absent", "no columns");
    }

    private static Payload headless(String body) {
        return stated(Payload.HEADER_ABSENT, body);
    }

    private static Payload stated(String context, String body) {
        return new Payload(InputFormat.CSV, body.getBytes(UTF_8), context, null);
    }

    @Test
    void spaceAfterEachDelimiterOfTheHeaderIsNoPartOfTheCells() {
        table.send(InputFormat.CSV, "n, s\n1, a\n2,  b\n3, \" c\"\n4, ");
        table.send(InputFormat.CSV, "n,s\n5, d");

        assertThat(table.rows()).containsExactly("{n=1, s=a}", "{n=2, s= b}", "{n=3, s= c}", "{n=4}", "{n=5, s= d}");
    }
}
