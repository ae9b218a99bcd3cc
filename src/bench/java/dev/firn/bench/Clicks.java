package dev.firn.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.apache.iceberg.types.Types.NestedField.optional;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.MappingIterator;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.avro.file.DataFileWriter;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumWriter;
import org.apache.avro.io.EncoderFactory;
import org.apache.iceberg.Schema;
import org.apache.iceberg.avro.AvroSchemaUtil;
import org.apache.iceberg.types.Types;

/** Seeded click events, about 295 bytes each as JSON. Two million of them span a day. */
final class Clicks {
    static final Schema SCHEMA = new Schema(
            optional(1, "event_id", Types.StringType.get()),
            optional(2, "ts", Types.TimestampType.withZone()),
            optional(3, "user_id", Types.LongType.get()),
            optional(4, "session_id", Types.StringType.get()),
            optional(5, "event", Types.StringType.get()),
            optional(6, "url", Types.StringType.get()),
            optional(7, "referrer", Types.StringType.get()),
            optional(8, "country", Types.StringType.get()),
            optional(9, "device", Types.StringType.get()),
            optional(10, "amount", Types.DoubleType.get()),
            optional(11, "items", Types.IntegerType.get()),
            optional(12, "is_new", Types.BooleanType.get()));

    static final String KEY = "event_id";
    static final org.apache.avro.Schema AVRO_SCHEMA = AvroSchemaUtil.convert(SCHEMA, "click");
    static final byte AVRO_SCHEMA_ID = 1;

    static final int ROWS = 2_000_000;
    /** About 7 MB, under the 10 MB at which Vector closes a batch. */
    static final int REQUEST_ROWS = 25_000;

    private static final Instant START = Instant.parse("2026-03-01T00:00:00Z");
    private static final int MILLIS_APART = 43;
    private static final int USERS = 1_000_000;
    private static final int URLS = 20_000;
    private static final List<String> EVENTS =
            List.of("view", "click", "scroll", "search", "add", "remove", "checkout", "purchase");
    private static final List<String> SITES = List.of("search", "news", "social", "mail", "video", "forum");
    private static final List<String> COUNTRIES =
            List.of("US", "DE", "IN", "BR", "GB", "FR", "JP", "CA", "ES", "NG", "MX", "AU");
    private static final List<String> DEVICES = List.of("mobile", "desktop", "tablet");
    private static final List<Integer> IN_ORDER =
            IntStream.range(0, SCHEMA.columns().size()).boxed().toList();

    /** How the events are sent. */
    enum Shape {
        FLAT,
        /** Each record has its fields in an order of its own. */
        SHUFFLED,
        /** Three structs, and a list of two tags. */
        NESTED,
        AVRO
    }

    private Clicks() {}

    static List<Body> bodies(Shape shape, int rows, int rowsEach) {
        return Body.generate(rows, rowsEach, (first, count) -> body(shape, first, count));
    }

    /** A message for each event. Avro is in the Confluent wire format. */
    static List<Message> messages(Shape shape, int rows) throws IOException {
        if (shape != Shape.AVRO) {
            return Message.ofLines(bodies(shape, rows, REQUEST_ROWS));
        }
        List<Message> messages = new ArrayList<>();
        GenericDatumWriter<GenericData.Record> writer = new GenericDatumWriter<>(AVRO_SCHEMA);
        for (int row = 0; row < rows; row++) {
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            bytes.write(new byte[] {0, 0, 0, 0, AVRO_SCHEMA_ID});
            writer.write(avroRecord(row), EncoderFactory.get().directBinaryEncoder(bytes, null));
            messages.add(new Message(null, bytes.toByteArray()));
        }
        return messages;
    }

    static Body body(Shape shape, int first, int rows) {
        if (shape == Shape.AVRO) {
            return avro(first, rows);
        }
        StringBuilder lines = new StringBuilder();
        List<Integer> order = new ArrayList<>(IN_ORDER);
        Random random = new Random(first);
        for (int row = first; row < first + rows; row++) {
            if (shape == Shape.SHUFFLED) {
                Collections.shuffle(order, random);
            }
            if (shape == Shape.NESTED) {
                appendNested(lines, event(row));
            } else {
                appendFields(lines.append('{'), event(row), order).append('}');
            }
            lines.append('\n');
        }
        return new Body(Body.NDJSON, lines.toString().getBytes(UTF_8), rows);
    }

    /** Flat events as CSV with a header. None of their values needs quotes. */
    static Body asCsv(Body lines) {
        List<String> names =
                SCHEMA.columns().stream().map(Types.NestedField::name).toList();
        StringBuilder text = new StringBuilder(String.join(",", names)).append('\n');
        try (MappingIterator<JsonNode> rows =
                new ObjectMapper().readerFor(JsonNode.class).readValues(lines.bytes())) {
            rows.forEachRemaining(row -> text.append(
                    names.stream().map(name -> row.path(name).asText("")).collect(Collectors.joining(",", "", "\n"))));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return new Body("text/csv", text.toString().getBytes(UTF_8), lines.rows());
    }

    /** Events that were sent before, chosen at random from so many, with new values under their old ids. */
    static Body updates(int keys, int rows, long seed) {
        StringBuilder lines = new StringBuilder();
        SplittableRandom random = new SplittableRandom(seed);
        for (int row = 0; row < rows; row++) {
            lines.append(updated(random.nextInt(keys), random)).append('\n');
        }
        return new Body(Body.NDJSON, lines.toString().getBytes(UTF_8), rows);
    }

    static List<Body> updates(int keys, int rows, int rowsEach, long round) {
        return Body.generate(
                rows, rowsEach, (first, count) -> updates(keys, count, (round << Integer.SIZE) + first / rowsEach));
    }

    /** The event as JSON, with a new amount. */
    static String updated(int row, SplittableRandom random) {
        Object[] event = event(row);
        event[9] = random.nextInt(50_000) / 100.0;
        return appendFields(new StringBuilder("{"), event, IN_ORDER).append('}').toString();
    }

    /** The event as JSON, with only its key. */
    static String key(int row) {
        return appendFields(new StringBuilder("{"), event(row), List.of(0))
                .append('}')
                .toString();
    }

    private static Object[] event(int row) {
        SplittableRandom random = new SplittableRandom(row);
        int user = random.nextInt(USERS);
        return new Object[] {
            new UUID(random.nextLong(), random.nextLong()).toString(),
            START.plusMillis((long) row * MILLIS_APART + random.nextInt(MILLIS_APART)),
            (long) user,
            HexFormat.of().toHexDigits(new SplittableRandom(-1 - user).nextInt()),
            EVENTS.get(skewed(random, EVENTS.size())),
            "https://shop.example/p/" + skewed(random, URLS),
            random.nextInt(10) < 3 ? null : "https://" + SITES.get(skewed(random, SITES.size())) + ".example/",
            COUNTRIES.get(skewed(random, COUNTRIES.size())),
            DEVICES.get(skewed(random, DEVICES.size())),
            random.nextInt(50_000) / 100.0,
            random.nextInt(20),
            random.nextInt(5) == 0
        };
    }

    /** Half of the draws fall on the first eighth of the range. */
    static int skewed(SplittableRandom random, int bound) {
        double uniform = random.nextDouble();
        return (int) (uniform * uniform * uniform * bound);
    }

    private static StringBuilder appendFields(StringBuilder json, Object[] event, List<Integer> positions) {
        for (int position : positions) {
            Object value = event[position];
            String quote = value instanceof String || value instanceof Instant ? "\"" : "";
            json.append('"').append(SCHEMA.columns().get(position).name()).append("\":");
            json.append(quote).append(value).append(quote).append(',');
        }
        return json.deleteCharAt(json.length() - 1);
    }

    private static void appendNested(StringBuilder json, Object[] event) {
        appendFields(json.append('{'), event, List.of(0, 1, 4));
        appendFields(json.append(",\"user\":{"), event, List.of(2, 3, 11));
        appendFields(json.append("},\"page\":{"), event, List.of(5, 6));
        appendFields(json.append("},\"cart\":{"), event, List.of(9, 10));
        json.append("},\"tags\":[\"")
                .append(event[7])
                .append("\",\"")
                .append(event[8])
                .append("\"]}");
    }

    private static Body avro(int first, int rows) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (DataFileWriter<GenericData.Record> writer = new DataFileWriter<>(new GenericDatumWriter<>(AVRO_SCHEMA))) {
            writer.create(AVRO_SCHEMA, bytes);
            for (int row = first; row < first + rows; row++) {
                writer.append(avroRecord(row));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return new Body("application/avro", bytes.toByteArray(), rows);
    }

    private static GenericData.Record avroRecord(int row) {
        GenericData.Record record = new GenericData.Record(AVRO_SCHEMA);
        Object[] event = event(row);
        for (int i = 0; i < event.length; i++) {
            record.put(i, event[i] instanceof Instant time ? ChronoUnit.MICROS.between(Instant.EPOCH, time) : event[i]);
        }
        return record;
    }
}
