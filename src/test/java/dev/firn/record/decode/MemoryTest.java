package dev.firn.record.decode;

import static dev.firn.testing.DecodingTable.LIMITS;
import static dev.firn.testing.DecodingTable.message;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.record.column.TargetTable;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.runtime.memory.BudgetFullException;
import dev.firn.runtime.memory.Limits;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.runtime.memory.Reservation;
import dev.firn.runtime.memory.TooLargeException;
import dev.firn.testing.DecodingTable;
import dev.firn.testing.Payloads;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.util.unit.DataSize;

class MemoryTest {
    private static final int BUDGET_BYTES = 1 << 20;
    private static final String NUMBER = AvroFiles.recordOf(AvroFiles.field("n", "'int'"));

    private final MemoryBudget budget = new MemoryBudget(BUDGET_BYTES);
    private final Reservation memory = budget.reserve();

    static Stream<Payload> bodiesThatGrowWhenDecoded() {
        return Stream.of(
                message(InputFormat.NDJSON, "x\n".repeat(10_000)),
                message(InputFormat.NDJSON, "{\"n\":1}\n".repeat(200_000)),
                message(InputFormat.JSON, "{\"n\":[" + "[],".repeat(100_000) + "[]]}"),
                message(InputFormat.CSV, ",".repeat(100_000) + "a\n"),
                message(InputFormat.CSV, "a\n" + "b\n".repeat(60) + "x".repeat(2 * BUDGET_BYTES)),
                AvroFiles.container(NUMBER, "deflate", new byte[2 * BUDGET_BYTES]),
                AvroFiles.container(NUMBER, "snappy", new byte[2 * BUDGET_BYTES]));
    }

    @ParameterizedTest
    @MethodSource("bodiesThatGrowWhenDecoded")
    void whatOutgrowsTheBudgetIsRefusedAndLeavesNothingCharged(Payload message) {
        memory.grow(7);
        assertThatThrownBy(() -> decode(LIMITS, TargetTable.absent("a.b"), message))
                .isInstanceOf(TooLargeException.class);
        assertThat(memory.bytes()).isEqualTo(7);

        budget.reserve().grow(BUDGET_BYTES * 9 / 10);
        assertThatThrownBy(() -> decode(LIMITS, TargetTable.absent("a.b"), message))
                .isInstanceOfAny(BudgetFullException.class, TooLargeException.class);
        assertThat(memory.bytes()).isEqualTo(7);
    }

    @ParameterizedTest
    @ValueSource(strings = {"deflate", "snappy", "zstandard"})
    void avroBlocksCountTogetherTowardsTheDecodedSize(String codec) {
        String schema = AvroFiles.recordOf(AvroFiles.field("f", "{'type': 'fixed', 'name': 'F', 'size': 600}"));
        Limits limits = new Limits(LIMITS.requestSize(), DataSize.ofBytes(1000), 64, 2000, 1000, null);
        TargetTable target = TargetTable.absent("a.b");
        assertThat(decode(limits, target, AvroFiles.container(schema, codec, new byte[600]))
                        .accepted())
                .containsExactly(1);
        assertThatThrownBy(
                        () -> decode(limits, target, AvroFiles.container(schema, codec, new byte[600], new byte[600])))
                .hasMessageContaining("firn.limits.decoded-size");
    }

    @Test
    void inferenceLeavesNoMoreChargedThanTheResult() {
        Payload message = message(InputFormat.CSV, "n,s\n1,a\n2,b,c\n3,d\n");
        decode(LIMITS, TargetTable.absent("a.b"), message);
        long inferred = memory.bytes();
        memory.close();
        decode(LIMITS, DecodingTable.of("n long", "s string").target(), message);
        assertThat(memory.bytes()).isEqualTo(inferred).isBetween(500L, 2000L);
    }

    private DecodeResult decode(Limits limits, TargetTable target, Payload message) {
        return new Payloads(List.of(message)).decode(new BatchDecoder(limits), target, memory);
    }

    @Test
    void copyOfAMessageThatLiesAmongOthersIsCharged() {
        Payloads embedded = Payloads.embedding(message(InputFormat.CSV, "a" + "\n".repeat(2 * BUDGET_BYTES)));

        assertThatThrownBy(() -> embedded.decode(new BatchDecoder(LIMITS), TargetTable.absent("a.b"), memory))
                .isInstanceOf(TooLargeException.class);
    }

    @Test
    void rescuedValuesAreCharged() {
        TargetTable target = DecodingTable.of(Map.of("firn.schema.on-mismatch", "adapt"), List.of(), "n long")
                .target();
        // Each key's pointer repeats the name of its object.
        String keys = IntStream.range(0, 3000).mapToObj("\" %d\": 1"::formatted).collect(Collectors.joining(","));
        Payload message = message(InputFormat.JSON, "{\"" + "o".repeat(997) + "\": {" + keys + "}}");

        assertThatThrownBy(() -> decode(LIMITS, target, message)).isInstanceOf(TooLargeException.class);
    }
}
