package dev.firn.bench;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonToken;
import com.fasterxml.jackson.core.StreamReadFeature;
import dev.firn.bench.Clicks.Shape;
import dev.firn.model.table.FirnTableProperties;
import dev.firn.record.column.TargetTable;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.format.Utf8;
import dev.firn.record.format.avro.AvroInput;
import dev.firn.record.format.avro.CompiledAvroSchema;
import dev.firn.record.rescued.RescuedColumn;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.testing.DecodingTable;
import dev.firn.testing.Payloads;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.avro.generic.GenericData;
import org.apache.avro.generic.GenericDatumReader;
import org.apache.avro.generic.IndexedRecord;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DatumReader;
import org.apache.avro.io.DecoderFactory;
import org.apache.iceberg.PartitionSpec;

/**
 * Firn's decoder against Jackson's streaming parser, in rows per second of one thread's CPU. Jackson only parses: it
 * reads no timestamp and fills no column, so any decoder built on it is slower than this.
 */
final class Decoding {
    private static final int ROWS = 200_000;
    private static final int MESSAGES_A_POLL = 5000;
    private static final int SCHEMA_ID_BYTES = 5;
    private static final JsonFactory JACKSON = JsonFactory.builder()
            .enable(StreamReadFeature.USE_FAST_DOUBLE_PARSER)
            .build();
    private static final BatchDecoder DECODER = new BatchDecoder(DecodingTable.LIMITS);

    private record Input(String name, TargetTable target, List<Payload> messages, int messagesEach) {}

    private Decoding() {}

    static void run(Run run) throws Exception {
        TargetTable flat = new DecodingTable(Clicks.SCHEMA, PartitionSpec.unpartitioned(), Map.of()).target();
        List<Payload> batches = messages(Shape.FLAT, Clicks.REQUEST_ROWS);
        List<Payload> singles = messages(Shape.FLAT, 1);
        List<Payload> nested = messages(Shape.NESTED, Clicks.REQUEST_ROWS);
        DecodingTable nestedTable = DecodingTable.of();
        nestedTable.send(nested.get(0));
        List<Input> inputs = List.of(
                new Input("Flat", flat, batches, 1),
                new Input("Shuffled", flat, messages(Shape.SHUFFLED, Clicks.REQUEST_ROWS), 1),
                new Input("Nested", nestedTable.target(), nested, 1),
                new Input("Flat, all columns inferred", TargetTable.absent("bench.clicks"), batches, 1),
                new Input("One record a message", flat, singles, MESSAGES_A_POLL),
                new Input("One record a request", flat, singles, 1));
        List<Input> misfits = List.of(
                new Input("Text in a number column", adapting("country"), batches, 1),
                new Input("A fraction in an integer column", adapting("amount"), batches, 1),
                new Input("Three misfits in each record", adapting("country", "amount", "device"), batches, 1));
        run.warmUp(() -> {
            for (Input input : inputs) {
                decode(input);
                parse(input);
            }
            misfits.forEach(Decoding::decode);
        });
        run.header("Input", "Firn decodes", "Jackson parses", "Times as fast");
        for (Input input : inputs) {
            Samples ours = new Samples();
            Samples theirs = new Samples();
            for (int round = 0; round < run.rounds(); round++) {
                ours.add(rate(() -> decode(input)));
                theirs.add(rate(() -> parse(input)));
            }
            run.row(input.name, ours, theirs, ours.over(theirs));
        }
        run.header("Rescued from every record", "Firn decodes", "With no misfit", "Share of the usual speed");
        for (Input input : misfits) {
            Samples rescuing = new Samples();
            Samples usual = new Samples();
            for (int round = 0; round < run.rounds(); round++) {
                rescuing.add(rate(() -> decode(input)));
                usual.add(rate(() -> decode(inputs.get(0))));
            }
            run.row(input.name, rescuing, usual, rescuing.over(usual));
        }
    }

    /**
     * Firn's Avro reader against Avro's own at its quickest: with its fast reader, and one record used again. Both must
     * leave each record on a tape, from which columns are filled.
     */
    static void avro(Run run) throws Exception {
        List<Message> messages = Clicks.messages(Shape.AVRO, ROWS);
        CompiledAvroSchema schema = new CompiledAvroSchema(Clicks.AVRO_SCHEMA.toString(), DecodingTable.LIMITS);
        Run.Step ours = () -> {
            try (Tape tape = new Tape(MemoryBudget.unlimited())) {
                for (Message message : messages) {
                    AvroInput in = new AvroInput(message.value(), SCHEMA_ID_BYTES, message.value().length);
                    schema.read(in, tape);
                    Run.requireEqual("count of bytes left", in.remaining(), 0);
                }
            }
        };
        byte[][] names = Clicks.AVRO_SCHEMA.getFields().stream()
                .map(field -> field.name().getBytes(StandardCharsets.UTF_8))
                .toArray(byte[][]::new);
        DatumReader<IndexedRecord> reader = new GenericDatumReader<>(
                Clicks.AVRO_SCHEMA, Clicks.AVRO_SCHEMA, new GenericData().setFastReaderEnabled(true));
        Run.Step theirs = () -> {
            BinaryDecoder in = null;
            IndexedRecord record = null;
            try (Tape tape = new Tape(MemoryBudget.unlimited())) {
                for (Message message : messages) {
                    byte[] bytes = message.value();
                    in = DecoderFactory.get().binaryDecoder(bytes, SCHEMA_ID_BYTES, bytes.length - SCHEMA_ID_BYTES, in);
                    record = reader.read(record, in);
                    Run.requireEqual("count of bytes left", in.inputStream().available(), 0);
                    copy(record, names, tape);
                }
            }
        };
        run.warmUp(() -> {
            ours.run();
            theirs.run();
        });
        Samples firn = new Samples();
        Samples avro = new Samples();
        for (int round = 0; round < run.rounds(); round++) {
            firn.add(rate(ours));
            avro.add(rate(theirs));
        }
        run.header("Firn's reader", "Avro's reader", "Times as fast");
        run.row(firn, avro, firn.over(avro));
    }

    /** Copies a flat record, with the check of its text that Avro's reader leaves out. */
    private static void copy(IndexedRecord record, byte[][] names, Tape tape) {
        tape.begin();
        int object = tape.add(TokenType.OBJECT, 0);
        for (int i = 0; i < names.length; i++) {
            tape.addName(names[i], 0);
            Object value = record.get(i);
            if (value instanceof org.apache.avro.util.Utf8 text) {
                Run.requireEqual("invalid byte", Utf8.firstInvalid(text.getBytes(), 0, text.getByteLength()), -1);
                tape.add(TokenType.TEXT, text.getBytes(), 0, text.getByteLength());
            } else if (value instanceof Double number) {
                tape.add(TokenType.DOUBLE, Double.doubleToRawLongBits(number));
            } else if (value instanceof Number number) {
                tape.add(TokenType.INTEGER, number.longValue());
            } else if (value instanceof Boolean flag) {
                tape.add(TokenType.BOOLEAN, flag ? 1 : 0);
            } else {
                tape.add(TokenType.NULL, 0);
            }
        }
        tape.end(object);
    }

    /** The flat table in adapt mode, with long columns in place of these. */
    private static TargetTable adapting(String... mistyped) {
        Stream<String> columns = Clicks.SCHEMA.columns().stream()
                .map(column ->
                        column.name() + " " + (List.of(mistyped).contains(column.name()) ? "long" : column.type()));
        return DecodingTable.of(
                        Map.of(FirnTableProperties.ON_MISMATCH, "adapt"),
                        List.of(),
                        Stream.concat(columns, Stream.of(RescuedColumn.NAME + " string"))
                                .toArray(String[]::new))
                .target();
    }

    private static List<Payload> messages(Shape shape, int rowsEach) {
        return Clicks.bodies(shape, ROWS, rowsEach).stream()
                .map(body -> Payload.of(InputFormat.NDJSON, body.bytes()))
                .toList();
    }

    private static double rate(Run.Step step) throws Exception {
        long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
        step.run();
        return ROWS * 1e9 / (ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start);
    }

    private static void decode(Input input) {
        MemoryBudget budget = new MemoryBudget(Long.MAX_VALUE);
        long rows = 0;
        for (int from = 0; from < input.messages.size(); from += input.messagesEach) {
            try (Reservation memory = budget.reserve()) {
                List<Payload> messages = input.messages.subList(from, from + input.messagesEach);
                rows += new Payloads(messages)
                        .decode(DECODER, input.target, memory)
                        .batch()
                        .rows();
            }
        }
        Run.requireEqual("rows decoded", rows, ROWS);
    }

    private static void parse(Input input) throws IOException {
        long rows = 0;
        for (Payload message : input.messages) {
            try (JsonParser parser = JACKSON.createParser(message.bytes())) {
                for (JsonToken token = parser.nextToken(); token != null; token = parser.nextToken()) {
                    switch (token) {
                        case VALUE_STRING -> parser.getTextCharacters();
                        case VALUE_NUMBER_INT -> parser.getLongValue();
                        case VALUE_NUMBER_FLOAT -> parser.getDoubleValue();
                        case END_OBJECT -> rows += parser.getParsingContext().inRoot() ? 1 : 0;
                        default -> {}
                    }
                }
            }
        }
        Run.requireEqual("rows parsed", rows, ROWS);
    }
}
