package dev.firn.record.decode;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.firn.record.format.InputFormat;
import dev.firn.record.format.MalformedInputException;
import dev.firn.record.format.Payload;
import dev.firn.record.format.RecordReader;
import dev.firn.record.format.json.JsonReader;
import dev.firn.record.format.json.NdjsonReader;
import dev.firn.record.tape.FieldPath;
import dev.firn.record.tape.Tape;
import dev.firn.record.tape.TokenType;
import dev.firn.runtime.memory.MemoryBudget;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.junit.jupiter.api.Test;

/** A tape that takes up a repeated start against one that parses every record whole. */
class RepeatedStartTest {
    private static final List<String> STARTS = List.of(
            "{\"schema\":{\"type\":\"struct\",\"fields\":[{\"doc\":\"a\\nb\",\"default\":1.5}]}",
            "{\"schema\":{\"type\":\"struct\",\"fields\":[{\"doc\":\"a\\nc\",\"default\":1.5}]}",
            "{\"schema\":\n{\"type\":\"string\"}",
            "{\"schema\":{\"type\":\"\\x\"}",
            "{\"n\":1,\"schema\":{}",
            "{\"schema\":1",
            "{\"schema\":12",
            "[{\"schema\":{}");
    private static final List<String> ENDS =
            List.of("}", ",\"payload\":{\"s\":\"x\\ty\"}}", ",\"payload\":null}", "}]", ",", "");

    @Property(tries = 300, seed = "20240619", shrinking = ShrinkingMode.OFF)
    void tokensAreThoseOfParsingAgain(@ForAll long seed) {
        Random random = new Random(seed);
        FieldPath only =
                random.nextBoolean() ? null : FieldPath.parse("payload.s").orElseThrow();
        Tape keeping = new Tape(MemoryBudget.unlimited(), only).keepingRepeatedStarts();
        Map<Long, String> valuesByIdentity = new HashMap<>();
        String start = STARTS.get(0);
        for (int record = 0; record < 60; record++) {
            start = random.nextInt(4) == 0 ? STARTS.get(random.nextInt(STARTS.size())) : start;
            byte[] bytes = (start + ENDS.get(random.nextInt(ENDS.size()))).getBytes(UTF_8);
            Payload message = Payload.of(
                    random.nextInt(5) == 0 ? InputFormat.NDJSON : InputFormat.JSON,
                    random.nextInt(8) == 0 ? Mutations.of(bytes, random) : bytes);
            if (random.nextInt(10) == 0) {
                keeping.begin();
                IntStream.range(0, 5).forEach(token -> keeping.add(TokenType.TEXT, "another use"));
            }

            assertThat(records(message, keeping)).isEqualTo(records(message, new Tape(MemoryBudget.unlimited(), only)));
            long identity = keeping.repeatedStart().identityOf(2);
            if (identity >= 0) {
                String value = new String(keeping.toJson(2), UTF_8);
                assertThat(valuesByIdentity.computeIfAbsent(identity, unseen -> value))
                        .isEqualTo(value);
            }
        }
    }

    @Test
    void repeatedSchemaIsNotParsedAgain() {
        Tape tape = new Tape(MemoryBudget.unlimited()).keepingRepeatedStarts();
        byte[] first = (STARTS.get(0) + "}").getBytes(UTF_8);

        records(Payload.of(InputFormat.JSON, first), tape);
        records(Payload.of(InputFormat.JSON, first.clone()), tape);

        assertThat(tape.bytes(1)).isSameAs(first);
    }

    private static List<String> records(Payload message, Tape tape) {
        List<String> records = new ArrayList<>();
        RecordReader reader = message.format() == InputFormat.JSON
                ? new JsonReader(message, tape, 64)
                : new NdjsonReader(message, tape, 64);
        try {
            while (reader.next()) {
                reader.parse();
                records.add(
                        reader.rawLength() + " " + (tape.hasFault() ? tape.fault() : new String(tape.toJson(), UTF_8)));
            }
        } catch (MalformedInputException e) {
            records.add(e.reason());
        }
        return records;
    }
}
