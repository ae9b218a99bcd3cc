package dev.firn.source.routing;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.firn.ingest.batch.BatchRejectedException;
import dev.firn.ingest.batch.ErrorPolicy;
import dev.firn.ingest.batch.MessageArena;
import dev.firn.ingest.batch.MessageChanges;
import dev.firn.ingest.batch.Pace;
import dev.firn.ingest.batch.RequestOrigin;
import dev.firn.ingest.batch.SourceBatch;
import dev.firn.model.table.TableName;
import dev.firn.record.column.TargetTable;
import dev.firn.record.decode.BatchDecoder;
import dev.firn.record.format.ChangeMode;
import dev.firn.record.format.InputFormat;
import dev.firn.record.format.Payload;
import dev.firn.record.tape.FieldPath;
import dev.firn.runtime.memory.MemoryBudget;
import dev.firn.testing.Replica;
import dev.firn.testing.TestRouters;
import dev.firn.testing.TwoReplicas;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RoutedRefusalsTest extends TwoReplicas {
    private static final ChangeMode DELETE = new ChangeMode(ChangeMode.Operation.DELETE, ChangeMode.Envelope.NONE);
    private static final String ROUTED = TABLE + "_a";

    @BeforeEach
    void storeOneKeyInBothTables() {
        for (String table : List.of(TABLE, ROUTED)) {
            one.declare(table, "{\"columns\": [{\"name\": \"id\", \"type\": \"long\"}], \"key\": [\"id\"]}");
        }
        route(ChangeMode.DEFAULT, "[{\"id\":1,\"k\":\"a\"},{\"id\":1}]");
    }

    @Test
    void requestWithADeleteThatLacksTheFieldIsRefusedWhole() {
        assertThatThrownBy(() -> route(DELETE, "[{\"id\":1,\"k\":\"a\"},{\"id\":1}]"))
                .hasMessageContaining("a record lacks k");

        assertThat(two.column(TABLE, "id")).containsExactly(1L);
        assertThat(two.column(ROUTED, "id")).containsExactly(1L);
    }

    @Test
    void emptyValueNamesTheBase() {
        route(DELETE, "{\"id\":1,\"k\":\"\"}");

        assertThat(two.column(TABLE, "id")).isEmpty();
        assertThat(two.column(ROUTED, "id")).containsExactly(1L);
    }

    @Test
    void refusalOfAMalformedBodyQuotesNoValue() {
        assertThatThrownBy(() -> route(ChangeMode.DEFAULT, "[{\"k\":\"a\",\"password\":hunter2}]"))
                .isInstanceOf(BatchRejectedException.class)
                .hasMessageNotContaining("'h'");
    }

    @Test
    void rejectedMessageForSeveralTablesLeavesEachTheDeadLettersOfItsOwnRecords() {
        Payload body = Payload.of(InputFormat.JSON, "[{\"id\":5,\"k\":\"a\"},{\"id\":6}]".getBytes(UTF_8));
        SourceBatch batch = new RequestOrigin("test")
                .batch(NAME, clock.instant(), body, ChangeMode.DEFAULT, null, ErrorPolicy.DEAD_LETTER);
        batch.messages().reject(0, "too large");

        Replica.await(TestRouters.request(one, "k", batch, one.budget.reserve()));
        one.replay.run(NAME);
        one.replay.run(TableName.parse(ROUTED));

        assertThat(two.column(TABLE, "id")).contains(6L).doesNotContain(5L);
        assertThat(two.column(ROUTED, "id")).contains(5L).doesNotContain(6L);
    }

    @Test
    void tombstoneWhoseKeyNamesTheBaseDeletesFromNoOtherTable() {
        MessageArena messages = new MessageArena(MessageChanges.withKeys(ChangeMode.DEFAULT));
        for (String key : List.of("{\"id\":1,\"k\":\"a\"}", "{\"id\":2,\"k\":\"\"}", "{\"id\":3}")) {
            messages.add(InputFormat.JSON, null, null, 0, messages.size(), 0);
            messages.changes().keys().add(Payload.of(InputFormat.JSON, key.getBytes(UTF_8)), null, 0);
        }
        SourceBatch batch = new SourceBatch(
                NAME,
                new RequestOrigin("test"),
                clock.instant(),
                messages,
                Map.of(),
                List.of(),
                ErrorPolicy.DEAD_LETTER,
                Pace.PROMPT);

        Map<TableName, SourceBatch> parts = BatchSplitter.split(
                batch,
                TargetTable.absent(TABLE),
                FieldPath.parse("k").orElseThrow(),
                Set.of(TableName.parse(ROUTED)),
                new BatchDecoder(Replica.LIMITS),
                MemoryBudget.unlimited());

        assertThat(offsets(parts.get(NAME))).containsExactly(1L, 2L);
        assertThat(offsets(parts.get(TableName.parse(ROUTED)))).containsExactly(0L, 2L);
    }

    private static List<Long> offsets(SourceBatch part) {
        return IntStream.range(0, part.size()).mapToObj(part.messages()::offset).toList();
    }

    private void route(ChangeMode mode, String json) {
        Payload body = Payload.of(InputFormat.JSON, json.getBytes(UTF_8));
        SourceBatch request =
                new RequestOrigin("test").batch(NAME, clock.instant(), body, mode, null, ErrorPolicy.REJECT_MALFORMED);
        Replica.await(TestRouters.request(one, "k", request, one.budget.reserve()));
    }
}
