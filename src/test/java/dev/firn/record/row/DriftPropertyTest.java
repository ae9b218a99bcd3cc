package dev.firn.record.row;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.record.format.InputFormat;
import dev.firn.testing.DecodingTable;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.OffsetDateTime;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.apache.iceberg.data.Record;
import org.apache.iceberg.types.Types;

/** Under adapt, random drifting records in any split into batches all land, and each value can be read back. */
class DriftPropertyTest {
    private static final ObjectMapper JSON =
            new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);
    private static final Comparator<JsonNode> SAME_VALUE = (one, other) -> one.isNumber() && other.isNumber()
            ? one.decimalValue().compareTo(other.decimalValue())
            : one.equals(other) ? 0 : 1;
    private static final List<String> NAMES =
            List.of("a", "b", "c", "i", "f", "p", "m", "A", "a.b", "x/~y", "", "_file", "_rescued", "é\\n");
    private static final List<String> SCALARS = List.of(
            "7",
            "-3000000000",
            "9007199254740993",
            "18446744073709551615",
            "10.5",
            "123456.25",
            "0.12345678901234567891",
            "1e999",
            "true",
            "null",
            "\"\"",
            "\"42\"",
            "\"anon-\\\"7\"",
            "\"2024-05-19\"",
            "\"2024-05-19T10:00:00Z\"",
            "[]",
            "{}");

    @Property(tries = 150, seed = "20261226", shrinking = ShrinkingMode.OFF)
    void everyRecordLandsAndEveryValueCanBeReadBack(@ForAll long seed) throws IOException {
        Random random = new Random(seed);
        DecodingTable table = DecodingTable.of(
                Map.of(FirnTableProperties.ON_MISMATCH, "adapt"),
                List.of(),
                "id long",
                "i int",
                "f float",
                "p decimal(4, 2)",
                "m map<string, long>");
        List<String> records = IntStream.range(0, 25)
                .mapToObj(id -> "{\"id\":" + id + "," + fields(random, 0) + "}")
                .toList();
        int from = 0;
        while (from < records.size()) {
            int to = Math.min(records.size(), from + 1 + random.nextInt(random.nextBoolean() ? 3 : records.size()));
            table.send(InputFormat.NDJSON, String.join("\n", records.subList(from, to)));
            from = to;
        }

        assertThat(table.reasons()).isEmpty();
        List<Record> rows = table.records();
        assertThat(rows).hasSameSizeAs(records);
        for (Record row : rows) {
            String record = records.get(((Long) row.getField("id")).intValue());
            JsonNode rescued = JSON.readTree(Objects.toString(row.getField("_rescued"), "{}"));
            assertThat(holds(row, JSON.readTree(record), "", rescued))
                    .as("%s in %s of %s", record, row, table.types())
                    .isTrue();
        }
    }

    private static boolean holds(Object stored, JsonNode sent, String pointer, JsonNode rescued)
            throws JsonProcessingException {
        if (stored == null) {
            return isBlank(sent) || sent.equals(JSON.readTree("\"\""));
        }
        if (stored instanceof String text) {
            return sent.isTextual() ? text.equals(sent.asText()) : sent.equals(SAME_VALUE, JSON.readTree(text));
        }
        if (stored instanceof List<?> list) {
            boolean all = sent.isArray() && sent.size() == list.size();
            for (int i = 0; all && i < list.size(); i++) {
                all = holds(list.get(i), sent.get(i), pointer + "/" + i, rescued);
            }
            return all;
        }
        if (stored instanceof Record || stored instanceof Map) {
            return (sent.isObject() || isBlank(sent)) && holdsFields(stored, sent, pointer, rescued);
        }
        if (stored instanceof OffsetDateTime time && sent.isNumber()) {
            // An epoch number of seconds, microseconds or nanoseconds.
            return Stream.of(0, 6, 9)
                    .anyMatch(digits -> sent.decimalValue()
                            .movePointLeft(digits)
                            .toBigInteger()
                            .equals(BigInteger.valueOf(time.toEpochSecond())));
        }
        if (stored instanceof Number) {
            // A float that was promoted since reads as a double with more digits.
            BigDecimal number = new BigDecimal(sent.asText());
            return number.compareTo(new BigDecimal(stored.toString())) == 0
                    || number.compareTo(new BigDecimal(((Number) stored).doubleValue())) == 0;
        }
        return sent.asText()
                .replace("T10:00:00Z", "T10:00Z")
                .equals(stored.toString().replace("T00:00Z", ""));
    }

    private static boolean holdsFields(Object stored, JsonNode sent, String pointer, JsonNode rescued)
            throws JsonProcessingException {
        for (Map.Entry<String, JsonNode> field : sent.properties()) {
            // A key that is repeated with the same value is one value, under its first spelling.
            boolean saved = rescued.properties().stream()
                    .anyMatch(entry -> entry.getKey().equalsIgnoreCase(pointer + step(field.getKey()))
                            && entry.getValue().equals(field.getValue()));
            String name = field.getKey();
            Object value;
            if (stored instanceof Record struct) {
                Types.NestedField column = struct.struct().fields().stream()
                        .filter(each ->
                                each.name().equalsIgnoreCase(field.getKey().strip()))
                        .findFirst()
                        .orElse(null);
                name = column == null ? name : column.name();
                value = column == null || (pointer + step(name)).equals("/_rescued") ? null : struct.getField(name);
            } else {
                value = ((Map<?, ?>) stored).get(name);
            }
            if (!saved
                    && !isBlank(field.getValue())
                    && !holds(value, field.getValue(), pointer + step(name), rescued)) {
                return false;
            }
        }
        return true;
    }

    private static String step(String name) {
        return "/" + name.replace("~", "~0").replace("/", "~1");
    }

    private static boolean isBlank(JsonNode value) {
        return value.isNull() || (value.isContainerNode() && value.valueStream().allMatch(DriftPropertyTest::isBlank));
    }

    private static String fields(Random random, int depth) {
        return random.ints(0, random.nextInt(4) == 0 ? NAMES.size() : 7)
                .distinct()
                .limit(1 + random.nextInt(3))
                .mapToObj(name -> "\"" + NAMES.get(name) + "\":" + value(random, depth + 1))
                .collect(Collectors.joining(","));
    }

    private static String value(Random random, int depth) {
        return switch (random.nextInt(depth > 3 ? 3 : 6)) {
            case 3, 4 -> "{" + fields(random, depth) + "}";
            case 5 ->
                Stream.generate(() -> value(random, depth + 1))
                        .limit(1 + random.nextInt(2))
                        .collect(Collectors.joining(",", "[", "]"));
            default -> SCALARS.get(random.nextInt(SCALARS.size()));
        };
    }
}
