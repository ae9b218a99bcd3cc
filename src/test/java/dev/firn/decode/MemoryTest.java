package dev.firn.decode;

import static dev.firn.testing.DecodingTable.LIMITS;
import static dev.firn.testing.DecodingTable.message;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.batch.BudgetFullException;
import dev.firn.batch.Format;
import dev.firn.batch.Limits;
import dev.firn.batch.MemoryBudget;
import dev.firn.batch.Message;
import dev.firn.batch.Reservation;
import dev.firn.batch.TooLargeException;
import dev.firn.schema.Target;
import dev.firn.testing.DecodingTable;
import java.util.List;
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

    static Stream<Message> bodiesThatGrowWhenDecoded() {
        return Stream.of(
                message(Format.NDJSON, "x\n".repeat(10_000)),
                message(Format.NDJSON, "{\"n\":1}\n".repeat(200_000)),
                message(Format.JSON, "{\"n\":[" + "[],".repeat(100_000) + "[]]}"),
                message(Format.CSV, ",".repeat(100_000) + "a"),
                message(Format.CSV, "a\n" + "b\n".repeat(60) + "x".repeat(2 * BUDGET_BYTES)),
                AvroFiles.container(NUMBER, "deflate", new byte[2 * BUDGET_BYTES]),
                AvroFiles.container(NUMBER, "snappy", new byte[2 * BUDGET_BYTES]));
    }

    @ParameterizedTest
    @MethodSource("bodiesThatGrowWhenDecoded")
    void whatOutgrowsTheBudgetIsRefusedAndLeavesNothingCharged(Message message) {
        memory.grow(7);
        assertThatThrownBy(() -> decode(LIMITS, Target.absent("a.b"), message)).isInstanceOf(TooLargeException.class);
        assertThat(memory.bytes()).isEqualTo(7);

        budget.reserve().grow(BUDGET_BYTES * 9 / 10);
        assertThatThrownBy(() -> decode(LIMITS, Target.absent("a.b"), message))
                .isInstanceOfAny(BudgetFullException.class, TooLargeException.class);
        assertThat(memory.bytes()).isEqualTo(7);
    }

    @ParameterizedTest
    @ValueSource(strings = {"deflate", "snappy", "zstandard"})
    void avroBlocksCountTogetherTowardsTheDecodedSize(String codec) {
        String schema = AvroFiles.recordOf(AvroFiles.field("f", "{'type': 'fixed', 'name': 'F', 'size': 600}"));
        Limits limits = new Limits(LIMITS.requestSize(), DataSize.ofBytes(1000), 64, 2000, 1000, null);
        Target target = Target.absent("a.b");
        assertThat(decode(limits, target, AvroFiles.container(schema, codec, new byte[600]))
                        .accepted())
                .containsExactly(1);
        assertThatThrownBy(
                        () -> decode(limits, target, AvroFiles.container(schema, codec, new byte[600], new byte[600])))
                .hasMessageContaining("firn.limits.decoded-size");
    }

    @Test
    void inferenceLeavesNoMoreChargedThanTheResult() {
        Message message = message(Format.CSV, "n,s\n1,a\n2,b,c\n3,d\n");
        decode(LIMITS, Target.absent("a.b"), message);
        long inferred = memory.bytes();
        memory.close();
        decode(LIMITS, DecodingTable.of("n long", "s string").target(), message);
        assertThat(memory.bytes()).isEqualTo(inferred).isBetween(500L, 2000L);
    }

    private Decoded decode(Limits limits, Target target, Message message) {
        return new Decoder(limits).decode(target, List.of(message), memory);
    }
}
