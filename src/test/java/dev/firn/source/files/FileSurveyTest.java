package dev.firn.source.files;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.record.column.TargetTable;
import dev.firn.record.format.ContentType;
import dev.firn.record.format.CsvContext;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordReader;
import dev.firn.record.format.csv.CsvRecordReader;
import dev.firn.record.format.json.JsonReader;
import dev.firn.record.format.json.NdjsonReader;
import dev.firn.record.format.piece.PieceSizes;
import dev.firn.record.tape.DecimalMark;
import dev.firn.record.tape.Tape;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.ScopedReservation;
import dev.firn.runtime.memory.TooLargeException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.iceberg.PartitionSpec;
import org.apache.iceberg.Schema;
import org.apache.iceberg.TableMetadata;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.json.JsonMapper;
import tools.jackson.databind.node.ObjectNode;

/** Wherever a file is cut, its pieces hold the records that a request with the same bytes holds. */
class FileSurveyTest {
    private static final String REFUSED = "refused";
    private static final PieceSizes SMALL = new PieceSizes(40, 1024, 1 << 16, 1 << 24);
    private static final List<String> CELLS = List.of(
            "a",
            "",
            " ",
            "é€",
            "1.500",
            "\"two\nlines\"",
            "\"two\r\nlines\"",
            "\"a\"\"b\"",
            "\"a,;\tb\"",
            "\"Weird Al\" Y",
            "5\" disk",
            " \"x\" ");
    private static final List<String> RARE_CELLS =
            List.of("19,99", "2.5", "\"open", "a,;\tb", "\"" + "long\n".repeat(400) + "\"");
    private static final List<String> VALUES = List.of(
            "{\"a\":1}",
            "{\"a\":\"],}\\\"\\\\\"}",
            "{\"a\":[{},[1,2]],\"é\":null}",
            "12345",
            "\"text\"",
            "[1,2]",
            "{\"a\":\"" + "x".repeat(1500) + "\"}");

    @ParameterizedTest
    @ValueSource(strings = {",", ";", "\t"})
    void csvIsReadAsInARequest(String delimiter) throws IOException {
        int refused = 0;
        for (int seed = 0; seed < 150; seed++) {
            Random random = new Random(seed);
            String lineEnd = pick(random, List.of("\n", "\r\n", "\r"));
            StringBuilder text = new StringBuilder(pick(random, List.of("", "\uFEFF", "# exported" + lineEnd)));
            text.append("id" + delimiter + "name" + lineEnd).append(("7" + delimiter + "plain" + lineEnd).repeat(55));
            for (int row = 0; row < 200; row++) {
                String cell = pick(random, random.nextInt(150) == 0 ? RARE_CELLS : CELLS);
                text.append(row + delimiter + cell + (row < 199 || random.nextBoolean() ? lineEnd : ""));
                text.append(random.nextInt(20) == 0 ? lineEnd : "");
            }
            refused += compare(delimiter.equals("\t") ? "tsv" : "csv", text.toString(), seed)
                            .contains(REFUSED)
                    ? 1
                    : 0;
        }
        assertThat(refused).isLessThan(75);
    }

    @Test
    void jsonIsReadAsInARequest() throws IOException {
        for (int seed = 0; seed < 100; seed++) {
            Random random = new Random(seed);
            StringBuilder text = new StringBuilder(pick(random, List.of("", "\uFEFF", " \n")));
            for (int value = 0; value < 20; value++) {
                String separator = pick(random, List.of(",", " ,\n  "));
                text.append(
                        random.nextBoolean()
                                ? pick(random, VALUES)
                                : Stream.generate(() -> pick(random, VALUES))
                                        .limit(random.nextInt(9))
                                        .collect(Collectors.joining(separator, "[", "]")));
                text.append(pick(random, List.of(" ", "\n", "\r\n")));
            }
            assertThat(compare("json", text.toString(), seed)).doesNotContain(REFUSED);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"[{},\n]", "[,{}]", "[{},,{}]", "[{} {}]", "[{},{}}", "{},{}"})
    void misplacedCommaIsRefusedAlsoAtACut(String text) throws IOException {
        assertThat(compare("json", text, 0)).containsExactly(REFUSED);
    }

    @Test
    void ndjsonIsReadAsInARequest() throws IOException {
        List<String> lines = Stream.concat(VALUES.stream(), Stream.of("{", "[", "", "  ", "\uFEFF{", "{\"cut\":"))
                .toList();
        for (int seed = 0; seed < 100; seed++) {
            Random random = new Random(seed);
            String text = Stream.generate(() -> pick(random, lines))
                    .limit(80)
                    .collect(Collectors.joining(
                            pick(random, List.of("\n", "\r\n")), "{}\n", pick(random, List.of("", "\n"))));
            assertThat(compare("ndjson", text, seed)).doesNotContain(REFUSED);
        }
    }

    @Test
    void decimalMarkThatOnlyTheLastRowShowsHoldsForTheFirst() throws IOException {
        List<Payload> pieces = pieces("csv", "id;price\n" + "1;1.500\n".repeat(500) + "2;19,99\n", SMALL, Map.of());

        assertThat(pieces)
                .hasSizeGreaterThan(50)
                .allMatch(piece -> CsvContext.of(piece).mark() == DecimalMark.COMMA);
    }

    @Test
    void faultsNameTheirLineInTheFile() {
        String rows = "id,name\n" + "1,a\n".repeat(2000);

        assertThatThrownBy(() -> pieces("csv", rows + "2,\"open\n3,b\n", SMALL, Map.of()))
                .hasMessageContaining("in line 2002 ");
        assertThatThrownBy(() -> pieces("csv", rows + "1,2,3\n".repeat(2001), SMALL, Map.of()))
                .hasMessageContaining("2001 of the 4001 rows");
        assertThatThrownBy(() -> pieces("json", "[\n" + "{},\n".repeat(2000), SMALL, Map.of()))
                .hasMessageContaining("in line 2002: expected a closing bracket");
    }

    @Test
    void objectIsCutWithinTheArrayThatTheTableUnwraps() throws IOException {
        String items =
                IntStream.range(0, 9000).mapToObj(id -> "{\"id\":" + id + "}").collect(Collectors.joining(", "));
        String text =
                "{\"other\":[1,2],\"note\":\"Records\", \"Records\" : [" + items + "], \"after\":{\"Records\":1}}\n";

        List<Integer> ids = new ArrayList<>();
        for (Payload piece : pieces("json", text.strip(), SMALL, Map.of("firn.transform.unwrap", "records"))) {
            ObjectNode object = (ObjectNode) JsonMapper.shared().readTree(piece.bytes());
            object.remove("Records").forEach(item -> ids.add(item.get("id").asInt()));
            assertThat(object).hasToString("{\"other\":[1,2],\"note\":\"Records\",\"after\":{\"Records\":1}}");
        }

        assertThat(ids).isEqualTo(IntStream.range(0, 9000).boxed().toList());
        assertThatThrownBy(() -> pieces("json", text, SMALL, Map.of()))
                .isInstanceOf(TooLargeException.class)
                .hasMessageContaining("firn.transform.unwrap");
        assertThatThrownBy(() -> pieces(
                        "json", text.replace("after", "Records"), SMALL, Map.of("firn.transform.unwrap", "Records")))
                .hasMessageContaining("Records more than once");
    }

    private static List<String> compare(String format, String text, int seed) throws IOException {
        ContentType type = FileTypes.parse(format);
        List<String> whole = records(() -> List.of(new Payload(type.format(), text.getBytes(UTF_8), null, null)));
        PieceSizes sizes = new PieceSizes(1 + seed * 3, 1024 + seed, 1 << 16, 1 << 24);
        assertThat(records(() -> pieces(format, text, sizes, Map.of())))
                .as("seed %d", seed)
                .isNotEmpty()
                .isEqualTo(whole);
        return whole;
    }

    private interface Input {
        List<Payload> messages() throws IOException;
    }

    /** Each record with all that decides its values, which is what its dead letter would keep. */
    private static List<String> records(Input input) throws IOException {
        List<String> records = new ArrayList<>();
        try (Reservation memory = MemoryBudget.unlimited();
                Tape tape = new Tape(memory)) {
            for (Payload message : input.messages()) {
                RecordReader reader = message.format() == InputFormat.CSV || message.format() == InputFormat.TSV
                        ? new CsvRecordReader(message, List.of(), name -> false, tape, new ScopedReservation(memory))
                        : message.format() == InputFormat.JSON || NdjsonReader.isIndentedJson(message)
                                ? new JsonReader(message, tape, 64)
                                : new NdjsonReader(message, tape, 64);
                while (reader.next()) {
                    reader.parse();
                    records.add(reader.raw().context() + " "
                            + new String(reader.raw().bytes(), UTF_8)
                            + (tape.isValidObject() ? new String(tape.toJson(), UTF_8) : " is bad"));
                }
            }
        } catch (MalformedInputException e) {
            return List.of(REFUSED);
        }
        return records;
    }

    private static List<Payload> pieces(String format, String text, PieceSizes sizes, Map<String, String> properties)
            throws IOException {
        byte[] bytes = text.getBytes(UTF_8);
        FoundFile file = FoundFile.of(
                "/a",
                bytes.length,
                "",
                0,
                (at, into, offset, length) -> System.arraycopy(bytes, (int) at, into, offset, length));
        ContentType type = FileTypes.parse(format);
        FileContent content = new FileContent(file, type, () -> false);
        TableView table = new TableView(
                TableMetadata.newTableMetadata(new Schema(), PartitionSpec.unpartitioned(), "unused", properties),
                TargetTable.absent("a.b"),
                new FileLedger());
        FileSurvey survey = FileSurvey.of(content, type, table, FilePlace.START, sizes);
        List<Payload> messages = new ArrayList<>();
        try (PieceReader reader = new SurveyedPieces(file, content, survey, FilePlace.START)) {
            FilePiece piece;
            do {
                piece = reader.next();
                messages.add(piece.message());
            } while (!piece.extent().to().done());
        }
        return messages;
    }

    private static String pick(Random random, List<String> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
